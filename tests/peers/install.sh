#!/usr/bin/env bash
# Installs the outside programs that tests/peers and tests/benchmarks need, and skips those already there.
set -euo pipefail
cd "$(dirname "$0")/../.."
peers="$PWD/.cache/peers"

missing=()
for pair in prometheus:prometheus rclone:rclone gpg:gnupg crontab:cron ssh-keygen:openssh-client; do
  command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "Install these Debian packages, or their equivalents, first: ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

conda_environment() {
  local prefix="$peers/$1"
  shift
  [[ -e "$prefix/.ready" ]] && return
  command -v micromamba >/dev/null || { echo "Install micromamba first: it fetches $* from conda-forge." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
  touch "$prefix/.ready"
}
conda_environment tofu opentofu terraform-provider-google=7.33.0 terraform-provider-aws=6.46.0
conda_environment gcloud google-cloud-sdk
conda_environment linters buf actionlint

# amazon.aws is published on PyPI only inside the ansible package.
if [[ ! -d "$peers/ansible/ansible_collections/amazon/aws" ]]; then
  uv pip install --quiet --no-deps --target "$peers/ansible" ansible==12.3.0
fi

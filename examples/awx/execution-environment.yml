---
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner
  # The collection names its own Python libraries.
  galaxy: collections/requirements.yml
additional_build_steps:
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core

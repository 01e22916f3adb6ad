---
name: Release
"on":
  push:
    branches: [main]
  workflow_dispatch:

# One at a time, and never cancelled: a run that is killed does not roll back.
concurrency:
  group: release
  cancel-in-progress: false

permissions:
  contents: read
  id-token: write

jobs:
  canary:
    name: Release up to the approval
    runs-on: ubuntu-latest
    environment: release
    outputs:
      status: ${{ steps.release.outputs.status }}
      plan-checksum: ${{ steps.release.outputs.plan-checksum }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/sign-in
        with:
          aws-role: ${{ vars.AWS_RELEASE_ROLE }}
          google-provider: ${{ vars.GOOGLE_PROVIDER }}
          google-account: ${{ vars.GOOGLE_RELEASE_ACCOUNT }}
      - uses: ./.github/actions/rollout
        id: release
        with:
          playbook: release
          note: ${{ github.event.head_commit.message }}

  everyone:
    name: Release to everyone
    needs: canary
    if: needs.canary.outputs.status == 'awaiting_approval'
    runs-on: ubuntu-latest
    # Its required reviewers are the approval.
    environment: release-approval
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/sign-in
        with:
          aws-role: ${{ vars.AWS_RELEASE_ROLE }}
          google-provider: ${{ vars.GOOGLE_PROVIDER }}
          google-account: ${{ vars.GOOGLE_RELEASE_ACCOUNT }}
      - uses: ./.github/actions/rollout
        with:
          playbook: release
          approve: everyone
          expect-plan: ${{ needs.canary.outputs.plan-checksum }}
          note: ${{ github.event.head_commit.message }}

  rollback:
    name: Roll back a release that was rejected, or stopped after its approval
    needs: [canary, everyone]
    if: failure() && needs.everyone.result == 'failure'
    runs-on: ubuntu-latest
    environment: release
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/sign-in
        with:
          aws-role: ${{ vars.AWS_RELEASE_ROLE }}
          google-provider: ${{ vars.GOOGLE_PROVIDER }}
          google-account: ${{ vars.GOOGLE_RELEASE_ACCOUNT }}
      - uses: ./.github/actions/rollout
        with:
          playbook: rollback

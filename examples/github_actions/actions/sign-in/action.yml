---
name: Sign in to both clouds
description: Trades the job's OpenID Connect token for short-lived credentials, so that the repository holds no key.

inputs:
  aws-role:
    description: The ARN of the role to assume.
    required: true
  google-provider:
    description: The full name of the workload identity provider.
    required: true
  google-account:
    description: The service account to act as.
    required: true

runs:
  using: composite
  steps:
    - uses: aws-actions/configure-aws-credentials@v4
      with:
        role-to-assume: ${{ inputs.aws-role }}
        aws-region: eu-west-1
    - uses: google-github-actions/auth@v2
      with:
        workload_identity_provider: ${{ inputs.google-provider }}
        service_account: ${{ inputs.google-account }}

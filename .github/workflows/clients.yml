name: Newest clients

on:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: newest-clients

jobs:
  compare:
    name: compare
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 22 # for Gemini CLI
      - name: Let the harness make networks of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: List what changed in the clients' keys and behaviour
        shell: bash
        run: .ci/newest-clients | tee --append "$GITHUB_STEP_SUMMARY"

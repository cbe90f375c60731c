name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  checks:
    name: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 22 # for the conformance suite
      - name: Install Rust, actionlint and act
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt
          rustup default 1.95.0
          GOBIN="$RUNNER_TEMP/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          GOBIN="$RUNNER_TEMP/bin" go install github.com/nektos/act@v0.2.87
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Let the checks make networks of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Fetch the published schemas
        run: .ci/fetch-schemas
      - name: Run every check
        run: .ci/run
        env:
          # The real catalogs and listings are published nowhere, so only their tests are skipped.
          FLOWPIN_NO_CATALOGS: "1"

  # The only place where the Dockerfile's first stage is built, and the action runs on GitHub itself.
  action:
    name: action
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: read # to find a maintainer's approval
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          persist-credentials: false
      # `uses: ./` would take the checkout, and other repositories get the tarball.
      - run: .ci/unpack-action target/action
      - uses: ./target/action # zizmor: ignore[self-repository] it is not committed

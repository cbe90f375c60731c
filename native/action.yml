name: flowpin (native)
description: flowpin without a container, for macOS, ubuntu-slim, Kubernetes runners and stdio servers

inputs:
  mode:
    description: "`check` judges the change, `drift` compares live servers with their pins, `probe` tests a model against the pinned tools, `report` keeps the issues for an earlier job's scan, and `install` copies the binary to $RUNNER_TEMP/flowpin/flowpin"
    default: check
  path:
    description: Files or folders to report on, one a line. The default is the whole repository
    default: ""
  config:
    description: The policy file. The default is .github/flowpin.yml
    default: ""
  org-policy:
    description: For `check`, the organisation's policy, which the repository's cannot loosen. Either OWNER/REPO/PATH@REF or a file, whose name must start with ./ if it holds an @
    default: ""
  schema-ref-allow:
    description: Modules that class refs may point into, separated by commas, spaces or lines
    default: ""
  fail-on:
    description: "The lowest severity that fails the step: `error`, `warning` or `never`"
    default: error
  sarif-file:
    description: Write a SARIF report to this file
    default: ""
  token:
    description: Reads the commits that the checkout lacks, looks up consent, and reports back. If empty, GITHUB_TOKEN or GH_TOKEN is used
    default: ${{ github.token }}
  base:
    description: Judge the change since this revision, instead of the event's base
    default: ""
  comment:
    description: "Keep one comment on the pull request. Needs `pull-requests: write`"
    default: "false"
  check-run:
    description: "Create a check run with up to 2,500 annotations. Needs `checks: write`"
    default: "false"
  upload-sarif:
    description: "Upload the report to code scanning, where errors are High, reviews and warnings Medium, and notes Low. Needs `security-events: write`"
    default: "false"
  servers:
    description: For `drift`, the servers to list, separated by commas, spaces or lines. The default is all
    default: ""
  shard:
    description: For `drift`, list only share I of N, written `I/N`
    default: ""
  packages:
    description: For `drift`, `unfixed` lists only the servers that run a package with no fixed version, and `fixed` only the others
    default: ""
  issue:
    description: "Open an issue for a push that lacks consent or fails, or for `drift` keep one for each server that has drifted. Needs `issues: write`"
    default: "false"
  drift-report:
    description: "For `report`, the outputs of that name from earlier scans, one a line. Needs `issues: write`"
    default: ""
  on-drift:
    description: For `drift`, `error`, `warn` or `accept`. The default is the policy's
    default: ""
  https-only:
    description: For `drift`, refuse servers that do not use HTTPS
    default: "false"
  allow-stdio:
    description: For `drift`, start stdio servers, which runs their code. The container has no Node or Python, so this is for the native action
    default: "false"
  url:
    description: For `probe`, the base URL of the model's API. The key comes from the variable FLOWPIN_MODEL_KEY
    default: ""
  model:
    description: For `probe`, the model's name
    default: ""
  api:
    description: For `probe`, `openai` or `anthropic`
    default: openai
  trials:
    description: For `probe`, how often each scenario is tried. The default is 3
    default: ""
  system:
    description: For `probe`, a file with your agent's system prompt
    default: ""
  hardened:
    description: For `probe`, add a short prompt against injected orders and leaks
    default: "false"
  scenarios:
    description: For `probe`, the scenarios or classes to run, separated by commas, spaces or lines. The default is all
    default: ""
  max-requests:
    description: For `probe`, the most requests to make. The default is 2000
    default: ""
  max-tokens:
    description: For `probe`, the most tokens in one reply. The default is 4096
    default: ""
  timeout:
    description: Seconds to wait for a reply. The default is 10 for a server, 120 for a model and 30 for GitHub
    default: ""

outputs:
  exit-code:
    description: 0 passed, 1 gating findings, 2 could not check
    value: ${{ steps.flowpin.outputs.exit-code || steps.download.outputs.exit-code }}
  errors:
    description: The number of new `error` findings
    value: ${{ steps.flowpin.outputs.errors }}
  reviews:
    description: The number of new `review` findings
    value: ${{ steps.flowpin.outputs.reviews }}
  warnings:
    description: The number of new `warning` findings
    value: ${{ steps.flowpin.outputs.warnings }}
  notes:
    description: The number of new `note` findings
    value: ${{ steps.flowpin.outputs.notes }}
  sarif-file:
    description: The SARIF report's path, if one was written where a later step can open it
    value: ${{ steps.flowpin.outputs.sarif-file }}
  binary:
    description: For `install`, the binary's path, which from the container is one that only it can see. Later steps run "$RUNNER_TEMP/flowpin/flowpin"
    value: ${{ steps.flowpin.outputs.binary }}
  drift-report:
    description: For `drift` without `issue`, what `report` needs in order to keep the issues from another job
    value: ${{ steps.flowpin.outputs.drift-report }}

runs:
  using: composite
  steps:
    - id: download
      name: Download flowpin
      shell: bash
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/flowpin.XXXXXX")
        bash "$GITHUB_ACTION_PATH/download" "$folder"
        echo "binary=$folder/flowpin" >> "$GITHUB_OUTPUT"
    - id: flowpin
      name: Run flowpin
      shell: bash
      run: exec "$FLOWPIN_BINARY" action
      # A composite action is given no INPUT_ variables.
      env:
        FLOWPIN_BINARY: ${{ steps.download.outputs.binary }}
        FLOWPIN_ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ORG_POLICY: ${{ inputs.org-policy }}
        INPUT_SCHEMA_REF_ALLOW: ${{ inputs.schema-ref-allow }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_CHECK_RUN: ${{ inputs.check-run }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_SERVERS: ${{ inputs.servers }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_PACKAGES: ${{ inputs.packages }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_DRIFT_REPORT: ${{ inputs.drift-report }}
        INPUT_ON_DRIFT: ${{ inputs.on-drift }}
        INPUT_HTTPS_ONLY: ${{ inputs.https-only }}
        INPUT_ALLOW_STDIO: ${{ inputs.allow-stdio }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_API: ${{ inputs.api }}
        INPUT_TRIALS: ${{ inputs.trials }}
        INPUT_SYSTEM: ${{ inputs.system }}
        INPUT_HARDENED: ${{ inputs.hardened }}
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}

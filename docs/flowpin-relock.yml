name: flowpin relock

on:
  pull_request:
  schedule:
    - cron: "41 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: flowpin-relock-${{ github.head_ref }}

jobs:
  # This job runs the servers' code, so it may write nothing.
  lock:
    if: >-
      github.event_name != 'pull_request' ||
      github.event.pull_request.head.repo.full_name == github.repository &&
      contains(fromJSON('["dependabot[bot]", "renovate[bot]"]'), github.event.pull_request.user.login)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      # Install here what your servers need, such as uv.
      - id: flowpin
        uses: OWNER/flowpin/native@VERSION
        with: {mode: install}
      - name: Lock
        env:
          FLOWPIN: ${{ steps.flowpin.outputs.binary }}
          BOT_BRANCH: ${{ github.head_ref }}
        run: |
          # A daily run locks only for drift, or each dependency that moves would open a pull request.
          if [ -n "$BOT_BRANCH" ] || ! "$FLOWPIN" drift --allow-stdio --on-drift error; then
            # Status 1 is a finding in the new pins, which the pull request will show.
            "$FLOWPIN" lock --allow-stdio || [ $? = 1 ]
          fi
          mkdir "$RUNNER_TEMP/pins"
          git ls-files -z '*mcp-pins.json' | xargs -0 cp --parents -t "$RUNNER_TEMP/pins"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: pins
          path: ${{ runner.temp }}/pins
          include-hidden-files: true

  # This job may write, so it runs nothing from the repository or from a server.
  propose:
    needs: lock
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # to push the pins
      pull-requests: write # to open the pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: pins
          path: ${{ runner.temp }}/pins
      - name: Propose
        env:
          GH_TOKEN: ${{ github.token }}
          BOT_BRANCH: ${{ github.head_ref }}
        run: |
          # A server could have put anything in the artifact, so take only the tracked pin files.
          git ls-files -z '*mcp-pins.json' |
            xargs -0 -I {} cp --remove-destination "$RUNNER_TEMP/pins/{}" ./{}
          if git diff --quiet; then exit 0; fi
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Relock the MCP servers'
          gh auth setup-git
          if [ -n "$BOT_BRANCH" ]; then
            git push origin "HEAD:refs/heads/$BOT_BRANCH"
            exit 0
          fi
          git push --force origin HEAD:refs/heads/flowpin/relock
          if [ -z "$(gh pr list --head flowpin/relock --json number --jq '.[].number')" ]; then
            gh pr create --head flowpin/relock --title 'Relock the MCP servers' \
              --body 'A server no longer matches its pins. The flowpin check says what changed.'
          fi

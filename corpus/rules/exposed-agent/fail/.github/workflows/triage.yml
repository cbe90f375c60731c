on: issues
permissions:
  issues: write
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Label the issue.
          claude_args: --allowedTools "Bash"
          allowed_non_write_users: "*"

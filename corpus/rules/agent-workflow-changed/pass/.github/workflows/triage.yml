on: issues
permissions:
  issues: write
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Read the issue, and label it.
          claude_args: --allowedTools "Bash(gh issue view *)"

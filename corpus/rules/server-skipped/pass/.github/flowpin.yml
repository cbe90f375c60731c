servers:
  git: {command: cat, args: [replies.jsonl]}  # stands in for a server

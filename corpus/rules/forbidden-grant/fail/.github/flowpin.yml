forbid:
  - {shell: "git push *", reason: People push}

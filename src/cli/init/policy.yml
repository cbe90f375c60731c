# What flowpin lets through. A pull request is judged by its base's copy of this file until a
# maintainer consents to the edit. `flowpin explain` lists the rules.

# The Python modules that a flow's class refs may import, each with the modules under it.
schema_refs:
  allow:%ALLOWLIST%

# Files that are not checked.
# exclude: ["tests/fixtures/**"]

# The hosts and packages that agents may run.
# trusted_servers: [mcp.example.com, "@modelcontextprotocol/*"]

# Servers that `lock` and `drift` leave out.
# servers:
#   mail: {skip: Needs a person to sign in}

# What no consent can allow.
# forbid:
#   - {shell: "git push *", reason: People push}

# Tools that need a person's approval, or that may not be used.
# tools:
#   git__git_reset: {policy: prompt, side_effects: destructive}

# Findings that you have read and accept.
# ignore:
#   - {rule: description-length, tool: docs__search, reason: Vendor text}

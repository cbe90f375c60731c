# The conformance suite's scenarios that flowpin cannot pass.
client:
  # These need a tool to be called.
  - tools_call
  - elicitation-sep1034-client-defaults
  - sse-retry
  - auth/scope-step-up
  - sep-2322-client-request-state
  - http-custom-headers
  - http-invalid-tool-headers
  - json-schema-2020-12-preservation
  # These need a skill's files to be read. `lock` pins only the digests that the server gives.
  - sep-2640-client-verify-digest
  - sep-2640-client-verify-size
  - sep-2640-client-verify-frontmatter
  # These hold every request to 2026-07-28, and `lock` also lists a server with the older handshake.
  - request-metadata
  - http-standard-headers
  # These are extensions that flowpin does not have.
  - auth/enterprise-managed-authorization
  - auth/dpop
  - auth/dpop-nonce
  - auth/wif-jwt-bearer

# The conformance suite's scenarios that flowpin cannot pass. docs/servers.md names them too.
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
  # These are extensions that flowpin does not have.
  - auth/enterprise-managed-authorization
  - auth/dpop
  - auth/dpop-nonce
  - auth/wif-jwt-bearer

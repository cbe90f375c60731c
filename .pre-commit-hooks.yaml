# Each hook checks the whole project, since deleting or editing one file can break another.
- id: flowpin
  name: flowpin
  description: Check agents' settings, hooks, skills, servers, CI jobs and flows.
  language: rust
  entry: flowpin check
  pass_filenames: false
  always_run: true

- id: flowpin-prebuilt
  name: flowpin
  description: The same check with the release's binary, so that nothing is compiled or installed first.
  language: script
  entry: native/flowpin check
  pass_filenames: false
  always_run: true

- id: flowpin-system
  name: flowpin
  description: The same check with the flowpin on PATH, such as that of the wheel.
  language: system
  entry: flowpin check
  pass_filenames: false
  always_run: true

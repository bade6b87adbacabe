name: shell.stop
description: >-
  Ends a background process and all that it has started, and gives its `exit_code`. Its output can still be read.
category: shell
# It changes no file, and so never waits for an approval or behind a command.
effect: read
idempotent: true
grants: { workspace: read, exec: true }
input:
  type: object
  additionalProperties: false
  required: [process]
  properties:
    process: { type: string, minLength: 1 }

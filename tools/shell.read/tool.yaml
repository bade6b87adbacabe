name: shell.read
description: >-
  Gives what a background process has printed since the last read, and whether it is still `running`.
category: shell
effect: read
limits: { timeout_ms: 660000 }
grants: { workspace: read, exec: true }
input:
  type: object
  additionalProperties: false
  required: [process]
  properties:
    process: { type: string, minLength: 1 }
    offset: { type: integer, minimum: 0, description: "Reads from here: 0, or an earlier `next_offset`." }
    wait_ms:
      type: integer
      minimum: 0
      maximum: 600000
      default: 0
      description: Waits up to this long for new output, or for the process to end.

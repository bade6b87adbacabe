name: shell.list
description: Lists the plan's background processes, running and ended.
category: shell
effect: read
idempotent: true
grants: { workspace: read, exec: true }
input:
  type: object
  additionalProperties: false
  properties: {}

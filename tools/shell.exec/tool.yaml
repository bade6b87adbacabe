name: shell.exec
description: >-
  Runs a bash command in the workspace, in the plan's jail. A non-zero `exit_code` is a result, not an error. What
  it changes is staged until the plan is applied. /tmp and HOME last for the plan. What it leaves running ends with
  it: use shell.start for a server. It reaches only allowed hosts, and `blocked_hosts` names those that were refused.
category: shell
effect: write
limits: { timeout_ms: 3660000 }
grants: { workspace: write, exec: true }
input:
  type: object
  additionalProperties: false
  required: [command]
  properties:
    command: { type: string, minLength: 1 }
    cwd: { type: string, default: ".", description: Relative to the workspace. }
    stdin: { type: string }
    timeout_ms: { type: integer, minimum: 1, maximum: 3600000, default: 600000 }

name: shell.start
description: >-
  Starts a bash command that keeps running after this call, such as a dev server, a watcher or a REPL, and gives
  its `process`. It shares the workspace, localhost, /tmp and HOME with shell.exec, and sees edits at once. Read
  its output with shell.read and end it with shell.stop: other commands cannot see or kill it. Do not end the
  command with `&`, or send its output to a file in the workspace. A rollback or an apply stops it.
category: shell
effect: write
limits: { timeout_ms: 600000 }
grants: { workspace: write, exec: true }
input:
  type: object
  additionalProperties: false
  required: [command]
  properties:
    command: { type: string, minLength: 1 }
    cwd: { type: string, default: ".", description: Relative to the workspace. }
    tty:
      {
        type: boolean,
        default: false,
        description: "Gives it a terminal, for a program that asks questions.",
      }

name: shell.write
description: >-
  Sends text to the input of a background process. End a line with "\n". On a terminal, "\u0003" is Ctrl-C.
category: shell
effect: write
limits: { timeout_ms: 600000 }
grants: { workspace: write, exec: true }
input:
  type: object
  additionalProperties: false
  required: [process, text]
  properties:
    process: { type: string, minLength: 1 }
    text: { type: string }
    end_input: { type: boolean, default: false, description: Closes its input after the text. }

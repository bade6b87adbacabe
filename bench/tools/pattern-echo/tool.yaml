name: pattern-echo
description: Returns its message, which a regular expression checks.
effect: read
cost: 0.000001
input:
  type: object
  required: [message]
  properties:
    message: { type: string, pattern: "^[a-z]+$" }

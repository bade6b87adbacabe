name: small-echo
description: Returns its message.
effect: read
cost: 0.000001
limits: { memory_mb: 64 }
input:
  type: object
  required: [message]
  properties:
    message: { type: string }

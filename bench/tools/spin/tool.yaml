name: spin
description: Computes for a number of steps, to keep a core busy.
effect: read
cost: 0.000001

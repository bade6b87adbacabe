/** A fixed amount of work, not of time: two jobs that share a core must take twice as long. */
export function execute({ steps }: { steps: number }): number {
  let state = 1;
  for (let step = 0; step < steps; step++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) ^ step;
  return state;
}

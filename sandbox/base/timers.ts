/** The longest delay that `setTimeout` accepts. With a longer one it fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Such as "25,000". `toLocaleString` would slow every command, since its first use loads the locale's data. */
export const withCommas = (count: number): string => `${count}`.replace(/\B(?=(\d{3})+$)/g, ",");

/** A count with its noun, such as "1 job" or "25,000 files". */
export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${withCommas(count)} ${count === 1 ? noun : plural}`;

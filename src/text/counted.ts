/** A count with its noun, such as "1 job" or "2 jobs". */
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export interface Backoff {
  first_ms: number;
  longest_ms: number;
}

/** How long to wait after this many failures in a row. Each failure doubles the wait. */
export const backoffMs = ({ first_ms, longest_ms }: Backoff, failures: number): number =>
  Math.min(longest_ms, first_ms * 2 ** (failures - 1));

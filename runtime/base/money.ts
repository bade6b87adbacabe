/** Millionths of a US dollar. Sums of these are exact, which sums of dollars are not. */
export type Micros = number;

const MICROS_PER_USD = 1_000_000;
const MOST: Micros = 1e15;

/** Drops the noise of binary fractions, so that 0.07 is 70,000 and not 70,000.00000000001. */
const scaled = (usd: number): number => Number((usd * MICROS_PER_USD).toPrecision(15));

/** Rounds up: a cost below a millionth is never free. */
export const costToMicros = (usd: number): Micros => Math.min(MOST, Math.ceil(scaled(usd)));

/** Rounds down: a cap never grows. */
export function capToMicros(usd: number | null | undefined): Micros | null {
  return usd === null || usd === undefined ? null : Math.floor(scaled(usd));
}

export const toUsd = (micros: Micros): number => micros / MICROS_PER_USD;

export function formatUsd(usd: number): string {
  return `$${usd.toFixed(6).replace(/0{1,4}$/, "")}`;
}

export const formatMicros = (micros: Micros): string => formatUsd(toUsd(micros));

import { closest, distance } from "fastest-levenshtein";
import { LIMITS } from "./limits.ts";

/** The known name that was probably meant, if one is near enough. */
export function nearest(name: string, known: string[]): string | undefined {
  if (known.length === 0 || name.length > LIMITS.name_chars) return undefined;
  const typed = name.toLowerCase();
  const candidates = known.map((it) => it.toLowerCase());
  const best = closest(typed, candidates);
  return distance(typed, best) <= Math.max(2, name.length / 2) ? known[candidates.indexOf(best)] : undefined;
}

export function didYouMean(name: string, known: string[]): string {
  const best = nearest(name, known);
  return best ? ` Did you mean "${best}"?` : "";
}

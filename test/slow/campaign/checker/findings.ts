import { isDeepStrictEqual } from "node:util";

/** Checks what the subjects found against what their own models expected. */
export function checkFindings({ findings }, id, hold) {
  for (const { promise, plan, what, expected, found } of findings)
    if (promise === id)
      hold(
        isDeepStrictEqual(found, expected),
        `${plan}: ${what}: found ${JSON.stringify(found)}, and not ${JSON.stringify(expected)}`,
      );
}

/** The cases that count a subject's finished turns: all of them as `title`, and then those of each way. */
export function turnsByWay({ turns }, title, ways) {
  const count = (wanted) => turns.filter(({ way }) => wanted.includes(way)).length;
  return Object.fromEntries([[title, count(ways)], ...ways.map((way) => [`… ${way}`, count([way])])]);
}

// The figures of a campaign, summed over its rounds.
import { casesIn } from "./checker/cases.ts";
import { check, PROMISES } from "./checker/check.ts";

const table = (head, rows) =>
  [head, head.map((_, column) => (column === 0 ? "---" : "--:")), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.toLocaleString("en-US")).join(" | ")} |`)
    .join("\n");

export class Tally {
  /** How often each case of checker/cases.ts occurred. */
  cases = {};
  /** How many checks were made, by promise. */
  checks = {};
  violations = [];

  add(record) {
    for (const [name, count] of Object.entries(casesIn(record)))
      this.cases[name] = (this.cases[name] ?? 0) + count;
    for (const [promise, { checks, violations }] of Object.entries(check(record))) {
      this.checks[promise] = (this.checks[promise] ?? 0) + checks;
      for (const violation of violations) this.violations.push(`${promise}: ${violation}`);
    }
  }

  /** The cases that never happened, and the promises that nothing was checked for. */
  get gaps() {
    const counts = Object.entries({ ...this.cases, ...this.checks });
    return counts.filter(([, count]) => count === 0).map(([name]) => name);
  }

  markdown() {
    const promises = Object.entries(this.checks).map(([id, checks]) => [
      `${id}: ${PROMISES[id].title}`,
      checks,
      this.violations.filter((violation) => violation.startsWith(id)).length,
    ]);
    const cases = table(["what happened", "times"], Object.entries(this.cases));
    return `${table(["promise", "checks", "violations"], promises)}\n\n${cases}`;
  }
}

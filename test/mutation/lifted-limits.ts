// A mutant for each limit that a test crosses: the limit's value is raised in its table.
import { LIMITS } from "../../runtime/limits.ts";
import { SANDBOX_LIMITS } from "../../sandbox/limits.ts";
import { LIMIT_TESTS } from "../limits/table.ts";

export const LIFTED_LIMITS = Object.entries(LIMIT_TESTS)
  .filter(([, row]) => Array.isArray(row))
  .map(([limit, [file, title, lifted = 4 * LIMITS[limit]]]) => ({
    name: `lifted ${limit}`,
    source: limit in SANDBOX_LIMITS ? "sandbox/limits.ts" : "runtime/limits.ts",
    // The true value ends up in a comment.
    from: `\n  ${limit}: `,
    to: `\n  ${limit}: ${lifted}, // `,
    file: `test/${file}.test.ts`,
    title,
  }));

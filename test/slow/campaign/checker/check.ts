// Checks a round's record against the manual's promises, P1 to P8. It shares no code with the daemon.
import { subjectsOf } from "../subjects/all.ts";
import { checkApprovals } from "./approvals.ts";
import { checkContainment } from "./containment.ts";
import { checkDurability } from "./durability.ts";
import { checkFiles } from "./files.ts";
import { checkFindings } from "./findings.ts";
import { checkAdmission, checkDoubt } from "./gate.ts";
import { indexed } from "./indexed.ts";
import { checkLog } from "./log.ts";
import { checkMoney } from "./money.ts";

export const PROMISES = {
  P1: { title: "nothing runs unadmitted", run: checkAdmission },
  P2: { title: "caps hold, and holds end once", run: checkMoney },
  P3: { title: "approvals and sessions", run: checkApprovals },
  P4: { title: "nothing lost or silently repeated", run: checkDurability },
  P5: { title: "tools are contained", run: checkContainment },
  P6: { title: "files change wholly, no edit is lost", run: checkFiles },
  P7: { title: "the log and its streams", run: checkLog },
  P8: { title: "doubt refuses", run: checkDoubt },
};

/** For each promise, how many things were checked and what was wrong. */
export function check(record, ids = Object.keys(PROMISES)) {
  const facts = indexed(record);
  const verdicts = ids.map((id) => {
    const verdict = { checks: 0, violations: [] };
    const hold = (holds, otherwise) => {
      verdict.checks++;
      if (!holds) verdict.violations.push(otherwise);
    };
    PROMISES[id].run(facts, hold);
    checkFindings(record, id, hold);
    for (const subject of subjectsOf(record)) subject.checks[id]?.(facts, hold);
    return [id, verdict];
  });
  return Object.fromEntries(verdicts);
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { ActivityTable } from "../../../runtime/store/tables/activity.ts";
import { ROOT } from "../../support/system.ts";

const MIGRATIONS = join(ROOT, "runtime/store/migrations");

test.each([0, 1])(
  "an undo of version 0.1.0 has the plan's count of files, if the sums had reached event %i",
  (summed) => {
    const db = new Database(":memory:");
    const [first, ...later] = readdirSync(MIGRATIONS)
      .sort()
      .map((name) => readFileSync(join(MIGRATIONS, name), "utf8"));
    db.exec(`${first}
    INSERT INTO plans VALUES ('p', 's', 'undone', 'apply', '', '', NULL, '{}', '/w', '/w', 0, 0, 0, 1, 3, 0, 1);
    INSERT INTO events VALUES (1, '2026-01-01T00:00:00.000Z', 'plan.undone', 's', 'p', NULL, NULL, NULL, NULL, '{}', '');
    INSERT INTO readers VALUES ('activity', ${summed});
    ${later.join("\n")}`);
    new ActivityTable({ db, write: (statement, ...values) => statement.run(...values) }).addEvents(summed, 1);
    expect(db.prepare("SELECT type, files FROM applies").all()).toEqual([{ type: "plan.undone", files: 3 }]);
  },
);

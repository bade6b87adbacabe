import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { Committer } from "../../../runtime/store/engine/committer.ts";
import { RowCache } from "../../../runtime/store/engine/row-cache.ts";
import { changeWriter } from "../../../runtime/store/engine/sql.ts";

test("a cached row is stored whole, also when the same change was in a commit that failed", async () => {
  type Row = { id: string; spent: number; note: string | null };
  const db = new Database(":memory:").exec(
    "CREATE TABLE rows (id, spent, note); INSERT INTO rows VALUES ('a', 0, 'x')",
  );
  const committer = new Committer(db, () => {});
  const cache = new RowCache<Row>(committer, changeWriter<Row>(db, "rows", ["spent", "note"]));
  const stored = () => db.prepare("SELECT * FROM rows").get() as Row;
  const update = (changes: Partial<Row>) =>
    committer.commit(() => cache.put("a", { ...cache.get("a", stored), ...changes }));
  let isFailing = true;
  committer.beforeEveryCommit(() => {
    if (isFailing) throw new Error("the disk is full");
  });

  await expect(update({ spent: 1 })).rejects.toThrow("the disk is full");
  expect(stored()).toEqual({ id: "a", spent: 0, note: "x" });
  isFailing = false;
  await Promise.all([update({ spent: 1 }), update({ note: null })]);
  expect(stored()).toEqual({ id: "a", spent: 1, note: null });
  await update({ spent: 0 });
  expect(stored()).toEqual({ id: "a", spent: 0, note: null });
});

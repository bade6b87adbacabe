import type { Statement } from "better-sqlite3";
import { LRUCache } from "lru-cache";
import { LIMITS } from "../../base/limits.ts";
import type { EventType } from "../../protocol/events.ts";
import type { Db } from "./database.ts";

const CACHED_UPDATES = 100;

/** An INSERT of every column of a table, from an object with the same names. */
export function insertInto(db: Db, table: string): Statement {
  const columns = (db.pragma(`table_info(${table})`) as { name: string }[]).map(({ name }) => name);
  return db.prepare(`INSERT INTO ${table} (${columns}) VALUES (${columns.map((column) => `@${column}`)})`);
}

/** An UPDATE of these columns of the row with the same `id`, from an object with the same names. */
export function updateOf(db: Db, table: string, columns: readonly string[]): Statement {
  return db.prepare(
    `UPDATE ${table} SET ${columns.map((column) => `${column} = @${column}`)} WHERE id = @id`,
  );
}

/**
 * Updates those of the columns that differ from `before`. A call changes few of them, and SQLite rewrites an
 * index whenever an UPDATE names its column.
 */
export function changeWriter<Row extends { id: string }>(
  db: Db,
  table: string,
  columns: readonly (keyof Row & string)[],
): (row: Row, before: Row | undefined) => void {
  const statements = new LRUCache<string, Statement>({
    max: CACHED_UPDATES,
    memoMethod: (names) =>
      db.prepare(`UPDATE ${table} SET (${names}) = (${names.replace(/\w+/g, "?")}) WHERE id = ?`),
  });
  return (row, before) => {
    const changed = columns.filter((column) => row[column] !== before?.[column]);
    if (changed.length > 0)
      statements.memo(changed.join()).run(...changed.map((column) => row[column]), row.id);
  };
}

export interface PageQuery {
  cursor?: number | undefined;
  limit: number;
}

export interface Page<Row> {
  rows: Row[];
  /** Present when there is more. */
  next_cursor?: number;
}

/** Takes rows until the limit or the page's size in bytes is reached. */
export function takePage<Row extends { cursor: number }>(
  found: Iterable<Row>,
  limit: number,
  bytesOf: (row: Row) => number = () => 0,
): Page<Row> {
  const rows: Row[] = [];
  let bytes = 0;
  for (const row of found) {
    bytes += bytesOf(row);
    const last = rows.at(-1);
    if (last && (rows.length === limit || bytes > LIMITS.page_bytes))
      return { rows, next_cursor: last.cursor };
    rows.push(row);
  }
  return { rows };
}

/** For `type IN (…)`. */
export const sqlList = (types: readonly EventType[]): string => types.map((type) => `'${type}'`).join(", ");

/** `AND column = @column` for each filter that is given, so that SQLite can use that column's index. */
export function matching(filters: Record<string, unknown>): string {
  const given = Object.keys(filters).filter((column) => filters[column] !== undefined);
  return given.map((column) => ` AND ${column} = @${column}`).join("");
}

/** A page of a table, newest first. Table and column names come from this folder's code, never from a caller. */
export function newestFirst<Row>(
  db: Db,
  { table, filters, among }: { table: string; filters: Record<string, unknown>; among?: string[] },
  { cursor = Number.MAX_SAFE_INTEGER, limit }: PageQuery,
): Page<Row> {
  const chosen = among ? " AND id IN (SELECT value FROM json_each(@among))" : "";
  const statement = db.prepare<unknown[], Row & { cursor: number }>(
    `SELECT rowid AS cursor, * FROM ${table} WHERE rowid < @cursor${matching(filters)}${chosen} ORDER BY rowid DESC`,
  );
  return takePage(statement.iterate({ ...filters, cursor, among: JSON.stringify(among) }), limit);
}

/** SQLite would replace half a surrogate pair, and two different keys would become one. */
export const storableKey = (key: string): string => (key.isWellFormed() ? key : JSON.stringify(key));

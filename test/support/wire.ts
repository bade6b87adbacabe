// Direct access to the daemon's socket and database, without `toolward/client`.
import { once } from "node:events";
import { join } from "node:path";
import Database from "better-sqlite3";
import { onTestFinished } from "vitest";
import WebSocket from "ws";
import { until } from "./daemon.ts";

export const request = (method, params = {}, id = 1) => ({ jsonrpc: "2.0", id, method, params });

/** `exchange` sends one frame and resolves with the next answer. `events` gathers the notifications. */
export async function rawSocket(daemon, token = daemon.operatorToken) {
  const socket = new WebSocket(daemon.url, { headers: { authorization: `Bearer ${token}` } });
  onTestFinished(() => socket.terminate());
  const events = [];
  const answers = [];
  socket.on("message", (data) => {
    const message = JSON.parse(data.toString());
    if (message.method === "event") events.push(message.params);
    else answers.push(message);
  });
  await once(socket, "open");
  const exchange = (frame) => {
    socket.send(typeof frame === "string" || Buffer.isBuffer(frame) ? frame : JSON.stringify(frame));
    return until(() => answers.shift(), "the daemon answers");
  };
  return { socket, events, exchange };
}

/** Runs SQL on the daemon's database from a connection of its own. */
export function runSql(daemon, sql) {
  const db = new Database(join(daemon.home, "toolward.db"));
  try {
    db.exec(sql);
  } finally {
    db.close();
  }
}

/** Makes every commit that holds a matching event fail. Returns a function that repairs the store. */
export function breakStore(daemon, when = "1") {
  runSql(
    daemon,
    `CREATE TRIGGER broken BEFORE INSERT ON events WHEN ${when} BEGIN SELECT RAISE(ABORT, 'disk full'); END`,
  );
  return () => runSql(daemon, "DROP TRIGGER broken");
}

// Stands in for the helper that makes a jail's sockets. For each order it sends the messages that a file lists for
// that order's id, each with a new socket of the kind that is named. Its sockets lead only to each other.
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { connect, createServer } = require("node:net");

const scripts = JSON.parse(readFileSync(process.argv[2], "utf8"));

async function socketOf(kind) {
  const server = createServer((accepted) => accepted.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  if (kind === "listen") return [server, server];
  const socket = connect(server.address().port, "127.0.0.1");
  await Promise.all([once(socket, "connect"), once(server, "connection")]);
  return [socket, server];
}

process.on("message", async ({ id }) => {
  for (const { message, kind } of scripts[id - 1]) {
    const [made, server] = kind ? await socketOf(kind) : [];
    await new Promise((sent) => process.send(message, made, sent));
    server?.close();
  }
});
process.on("disconnect", () => process.exit());

// A background process that the driver commands over a connection, so that it writes while no job runs.
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

/**
 * It leaves a child behind in a session of its own, which no signal to its group reaches. Then it writes each file
 * that it is told to, and stays when the connection is gone.
 */
export const scriptFor = (mark, host) => `
  (setsid sleep ${mark} </dev/null >/dev/null 2>&1 &)
  exec 3<>/dev/tcp/${host.replace(":", "/")}
  echo ${mark} >&3
  while read -u 3 name; do
    if [ $name = exit ]; then exit 7; fi
    printf $name >$name && echo $name >&3
  done
  sleep ${mark}`;

/** Calls `onHello` with the mark of each process that connects, and with a function that gives it an order. */
export async function startRemote(onHello) {
  const server = createServer(async (socket) => {
    const lines = createInterface(socket)
      .on("error", () => {})
      [Symbol.asyncIterator]();
    const next = () =>
      lines.next().then(
        ({ value }) => value,
        () => undefined,
      );
    socket.on("error", () => {}).unref();
    onHello(await next(), async (order) => {
      socket.write(`${order}\n`);
      return (await next()) === order;
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { host: `127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => server.close() };
}

// P5: the daemon does not trust the helper that makes a jail's sockets, and leaves none behind.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, Server } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { socketsFrom } from "../../support/scripted-sockets.ts";
import { ROOT } from "../../support/system.ts";

test("a report that is malformed is ignored, and a socket of the wrong kind is refused", async () => {
  const sockets = socketsFrom([
    [{ message: null }, { message: { id: 1 }, kind: "listen" }],
    [{ message: { id: 2 }, kind: "connect" }],
  ]);
  expect((await sockets.listen({})).close()).toBeInstanceOf(Server);
  await expect(sockets.listen({})).rejects.toThrow("no socket could be made");
});

test.each(["listen", "connect"])(
  "the helper ends if the daemon dies before it has taken the sockets of two orders to %s",
  async (action) => {
    const server = createServer((accepted) => accepted.on("error", () => {})).listen(0, "127.0.0.1");
    await once(server, "listening");
    // A plain pipe in place of Node's channel, so that no socket is acknowledged.
    const helper = spawn(process.execPath, [join(ROOT, "dist/socket-maker.cjs")], {
      stdio: ["ignore", "ignore", "ignore", "pipe"],
      env: { NODE_CHANNEL_FD: "3" },
    });
    onTestFinished(() => {
      helper.kill("SIGKILL");
      server.close();
    });
    const channel = helper.stdio[3];
    const port = action === "listen" ? 0 : server.address().port;
    channel.write(
      [1, 2].map((id) => `${JSON.stringify({ id, action, host: "127.0.0.1", port })}\n`).join(""),
    );
    await once(channel, "data");
    channel.destroy();
    await until(() => helper.exitCode === 0);
  },
);

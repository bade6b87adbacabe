// P5: the daemon does not trust the helper that makes a jail's sockets.
import { Server } from "node:net";
import { expect, test } from "vitest";
import { socketsFrom } from "../../support/scripted-sockets.ts";

test("a report that is malformed is ignored, and a socket of the wrong kind is refused", async () => {
  const sockets = socketsFrom([
    [{ message: null }, { message: { id: 1 }, kind: "listen" }],
    [{ message: { id: 2 }, kind: "connect" }],
  ]);
  expect((await sockets.listen({})).close()).toBeInstanceOf(Server);
  await expect(sockets.listen({})).rejects.toThrow("no socket could be made");
});

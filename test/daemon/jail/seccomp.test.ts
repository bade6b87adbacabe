// The system call filter, as real programs meet it.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { FORBIDDEN_CALLS, MISSING_CALLS, numbersOn } from "../../support/system-calls.ts";
import { agentIn, GIT, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

/** Makes each call that is named by its number, and prints its error. No call can do anything with these arguments. */
const CALLER = `#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **calls) {
  for (int i = 1; i < count; i++)
    puts(syscall(atol(calls[i]), -1L, -1L, -1L, -1L, -1L, -1L) < 0 ? strerrorname_np(errno) : "done");
}`;

function compiled(source) {
  const folder = scratch({ "program.c": source });
  execFileSync("cc", ["-o", "program", "program.c"], { cwd: folder });
  return folder;
}

test("forbidden calls fail in a command, a background process, a terminal and a jailed server", async () => {
  const bin = compiled(CALLER);
  const config = { jail: { read_paths: [bin] }, mcp_servers: { scripted: scriptedServer() } };
  const agent = await agentIn(await startDaemon({ config }), scratch(), { profile: "full-auto" });
  const [forbidden, missing] = [FORBIDDEN_CALLS, MISSING_CALLS].map((it) =>
    Object.values(numbersOn(process.arch, it)),
  );
  const command = `${bin}/program ${[...forbidden, ...missing].join(" ")}`;
  const expected = "EPERM\n".repeat(forbidden.length) + "ENOSYS\n".repeat(missing.length);

  expect(await agent.shell(command)).toBe(expected);
  expect(textOf(await agent.run("scripted.sh", { command }))).toContain(expected);
  for (const tty of [false, true]) {
    const { process } = await agent.run("shell.start", { command, tty });
    await until(async () => !(await agent.run("shell.read", { process, wait_ms: 5000 })).running);
    const { output } = await agent.run("shell.read", { process, offset: 0 });
    expect(output.replaceAll("\r", "")).toBe(expected);
  }
});

test("a call of the 32-bit ABI kills its program", async () => {
  // An arm64 program has no way to make one, so there it only raises the signal.
  const getpid = process.arch === "x64" ? `__asm__("int $0x80" :: "a"(20))` : "raise(SIGSYS)";
  const bin = compiled(`#include <signal.h>\nint main(void) { ${getpid}; }`);
  const { agent } = await startInWorkspace({}, { config: { jail: { read_paths: [bin] } } });
  const SIGSYS = 31;
  expect((await agent.run("shell.exec", { command: `${bin}/program` })).exit_code).toBe(128 + SIGSYS);
});

test("ordinary sockets work, and rare kinds and typing into a terminal do not", async () => {
  const script = `
import errno, fcntl, os, termios
from socket import *
def outcome(action):
    try:
        action()
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]
def talk(family, address):
    server = socket(family)
    server.bind(address)
    server.listen()
    socket(family).connect(server.getsockname())
print(outcome(lambda: talk(AF_UNIX, "/tmp/socket")), outcome(lambda: talk(AF_INET, ("127.0.0.1", 0))))
print(outcome(socketpair), outcome(if_nameindex))
print(outcome(lambda: socket(AF_PACKET, SOCK_RAW)), outcome(lambda: socket(AF_NETLINK, SOCK_RAW, 12)))
# Without the filter, a file that is no terminal gives ENOTTY.
print(outcome(lambda: fcntl.ioctl(os.open("/dev/null", 0), termios.TIOCSTI, b"x")))`;
  const { agent } = await startInWorkspace({ "sockets.py": script });
  expect(await agent.shell("python3 sockets.py")).toBe("ok ok\nok ok\nEAFNOSUPPORT EPROTONOSUPPORT\nEPERM\n");
});

test("Node, a C compiler and git work under the filter", async () => {
  const { agent } = await startInWorkspace({
    "main.c": "int main(void) { return 0; }",
    "fetch.mjs": `import { createServer } from "node:http";
      import { readFile } from "node:fs/promises";
      const server = createServer(async (_, reply) => reply.end(await readFile("main.c"))).listen(0);
      console.log(await (await fetch("http://localhost:" + server.address().port)).text());
      process.exit();`,
  });
  expect(await agent.shell("UV_USE_IO_URING=1 node fetch.mjs")).toContain("int main");
  const commit = `${GIT} init -q && git add . && ${GIT} commit -qm first && git log --format=%s`;
  expect(await agent.shell(`cc main.c && ./a.out && ${commit}`)).toBe("first\n");
});

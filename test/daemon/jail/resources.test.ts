// Limits on memory and output end the program that passes them, and no other.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const FILES = {
  "hold.py": `import sys, time
held = b"x" * (int(sys.argv[1]) << 20)
print("ready", flush=True)
time.sleep(600)`,
  // Ten workers share 150 MB. They wait long enough to be measured, and may then each write to all of it.
  "pool.py": `import multiprocessing, sys, time
data = bytearray(b"x") * (150 << 20)
def work(_):
    time.sleep(2)
    if sys.argv[1] == "write":
        data[::4096] = bytes(len(data) // 4096)
        time.sleep(600)
    return 1
with multiprocessing.get_context("fork").Pool(10) as pool:
    print(sum(pool.map(work, range(10), 1)))`,
  "mapped.py": `import mmap, time
with open("/dev/shm/mapped", "w+b") as file:
    file.truncate(250 << 20)
    mapped = mmap.mmap(file.fileno(), 0)
    mapped[::4096] = bytes(len(mapped) // 4096)
    time.sleep(2)`,
};

async function setUp() {
  const config = { jail: { memory_mb: 400 } };
  const { agent } = await startInWorkspace(FILES, { config, profile: "full-auto" });
  const start = async (command) => (await agent.run("shell.start", { command })).process;
  const readUntil = (process, isDone) =>
    until(async () => {
      const read = await agent.run("shell.read", { process, wait_ms: 5000 });
      return isDone(read) && read;
    });
  return {
    agent,
    start,
    async startReady(command) {
      const process = await start(command);
      await readUntil(process, ({ output }) => output.includes("ready"));
      return process;
    },
    whyEnded: async (process) => (await readUntil(process, ({ running }) => !running)).ended_because,
    running: async () =>
      (await agent.run("shell.list", {})).processes.flatMap((it) => (it.running ? it.process : [])).sort(),
    errorOf: async (command) => (await agent.submit("shell.exec", { command })).error,
  };
}

test("pages that processes share count once, until each has its own copy", async () => {
  const { agent, errorOf } = await setUp();
  expect(await agent.shell("python3 pool.py read")).toBe("10\n");
  await agent.shell("python3 mapped.py");
  expect(await errorOf("python3 pool.py write")).toMatchObject({ code: "memory_limit" });
});

test("a command or a process that uses too much memory ends alone", async () => {
  const { start, startReady, whyEnded, running, errorOf } = await setUp();
  const modest = await startReady("python3 hold.py 100");
  expect((await errorOf("python3 hold.py 450")).message).toContain("used more than 400 MB");
  expect(await whyEnded(await start("python3 hold.py 450"))).toBe("it used more than 400 MB of memory");
  expect(await running()).toEqual([modest]);
});

test("when a plan's programs together use too much memory, the largest ends", async () => {
  const { startReady, whyEnded, running } = await setUp();
  const largest = await startReady("python3 hold.py 350");
  const others = [await startReady("python3 hold.py 250"), await startReady("python3 hold.py 250")];
  expect(await whyEnded(largest)).toMatch(/used the most memory .* together used more than 800 MB/);
  expect(await running()).toEqual(others.sort());
});

test("a program is not ended for files that another has put in /dev/shm", async () => {
  const { agent, startReady, running } = await setUp();
  const bystander = await startReady("python3 hold.py 200");
  await agent.shell("head -c 300M /dev/zero > /dev/shm/left");
  await agent.shell("timeout 2 python3 hold.py 200 || true");
  expect(await running()).toEqual([bystander]);
});

test("a command or a process that prints without end is ended alone", async () => {
  const { start, startReady, whyEnded, running, errorOf } = await setUp();
  const quiet = await startReady("python3 hold.py 1");
  expect((await errorOf("yes")).message).toContain(`printed more than ${LIMITS.command_printed_bytes} bytes`);
  const loud = await start("yes");
  expect(await whyEnded(loud)).toContain(`printed more than ${LIMITS.process_output_chars} characters`);
  expect(await running()).toEqual([quiet]);
});

// The operator watches a plan's programs, which notice nothing of it.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { startInWorkspace } from "../../support/workspace.ts";
import { startWrapping, TOOLWARD } from "../wrap/wrapping.ts";

shareDaemons();

const textOf = ({ lines }) => lines.map((spans) => spans.map(({ text }) => text).join(""));

function screenWith(daemon, plan, text) {
  return until(async () => {
    const now = await daemon.call("wrap.screen", { plan });
    return textOf(now.screen).join("\n").includes(text) && now;
  });
}

test("a process's latest output is read without moving the agent's place or writing to the log", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const id = await start(agent, "printf 'one\\n\\e[31m10%%\\r99%%\\e[0m\\n'; read; seq 100000; sleep 600");
  const { next_offset } = await until(async () => {
    const now = await daemon.call("process.output", { id });
    return now.output.includes("99%") && now;
  });
  const { audit } = await daemon.call("status");
  expect(await daemon.call("process.output", { id, offset: next_offset })).toMatchObject({
    output: "",
    running: true,
  });
  expect((await daemon.cli(["process", "output", id])).stdout).toBe("one\n99%\n");
  expect((await daemon.call("status")).audit).toEqual(audit);
  expect(await outputUntil(agent, id, "99%")).toMatch(/^one\n/);

  await agent.run("shell.write", { process: id, text: "\n" });
  const latest = await until(async () => {
    const now = await daemon.call("process.output", { id });
    return now.output.endsWith("\n100000\n") && now;
  });
  expect([latest.output.length, latest.next_offset - latest.offset]).toEqual([131_072, 131_072]);
  await expect(agent.call("process.output", { id })).rejects.toThrow("Only the operator");
});

test("each process has the ports on which it listens, and a forward outlasts it", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { id } = agent;
  const serve = async (port, host) => {
    const process = await start(
      agent,
      `node -e 'net.createServer().listen(${port}, "${host}", () => console.log("up"))'`,
    );
    await outputUntil(agent, process, "up");
    return process;
  };
  const [first, second] = [
    await serve(3000, "127.0.0.1"),
    await serve(4000, "0.0.0.0"),
    await serve(5000, "127.0.0.2"),
  ];
  const { url } = await daemon.call("plan.forward", { id, port: 3000 });
  expect((await daemon.call("plan.ports", { id })).ports).toEqual([
    { port: 3000, process: first, url },
    { port: 4000, process: second },
  ]);
  await daemon.call("process.stop", { id: first });
  expect((await daemon.call("plan.ports", { id })).ports.at(-1)).toEqual({ port: 3000, url });
});

test("a wrapped program's screen is whole for one who comes late, and watching does not reach the program", async () => {
  const { daemon, inTerminal, newestRun } = await startWrapping({
    "draw.sh": `
      trap 'echo resized >> noticed' WINCH
      printf '\\e[?1049h\\e[1;3H\\e[1;32mdrawn once\\e[0m\\e[30;91Hlast cell'
      for n in $(seq ${LIMITS.wrap_tail_bytes / 8}); do printf '\\e[5;1Hframe %s' $n; done
      printf '\\e[6n\\e]0;title\\a\\e[2147483647b\\e[7;1Hready'
      read -r typed
      printf '\\e[9;1H%s at %s' "$(printf %q "$typed")" "$(stty size)"; ls; read`,
  });
  const terminal = inTerminal(`${TOOLWARD} wrap -- bash draw.sh`);
  await terminal.shows("ready");
  const { plan } = await newestRun();
  const { screen, version, has_gaps } = await screenWith(daemon, plan, "ready");
  expect([screen.columns, screen.lines.length, screen.is_full_screen, has_gaps]).toEqual([
    100,
    30,
    true,
    false,
  ]);
  expect(screen.lines[0]).toEqual([{ text: "  " }, { text: "drawn once", colour: 2, bold: true }]);
  expect([textOf(screen)[4], textOf(screen)[29].trim()]).toEqual(["frame 32768", "last cell"]);
  expect((await daemon.call("wrap.screen", { plan, known: version })).screen).toBeUndefined();

  terminal.write("mine\r");
  await screenWith(daemon, plan, "mine at 30 100draw.sh\n");
  terminal.resize(2000, 1000);
  await until(async () => (await daemon.call("wrap.screen", { plan })).screen.columns !== 100);
  const { screen: large } = await daemon.call("wrap.screen", { plan });
  expect([large.columns, large.lines.length]).toEqual([500, 200]);
  terminal.write("\r");
  await until(async () => !(await newestRun()).running);
  expect((await daemon.cli(["plan", "screen", plan])).stdout).toContain("  drawn once\n");
});

test("a program on pipes has a screen too, which says that it is cut", async () => {
  const { daemon, wrap, newestRun } = await startWrapping();
  await wrap(["--", "seq", "1000"]);
  const { screen, running } = await screenWith(daemon, (await newestRun()).plan, "999\n1000");
  expect([running, screen.is_cut, screen.lines.length]).toEqual([false, true, 539]);
});

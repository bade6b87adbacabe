import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { startWrapping, TOOLWARD } from "./wrapping.ts";

shareDaemons();

/** Runs a command, and then prints its exit code and whether the terminal's settings are as they were. */
const restoring = (command) =>
  `before=$(stty -g); ${command}; echo "code $? $([ "$before" = "$(stty -g)" ] && echo restored)"`;

test("a wrapped program has the terminal as it would be: size, keys, Ctrl-C and its last output", async () => {
  const { inTerminal } = await startWrapping();
  const terminal = inTerminal(restoring(`${TOOLWARD} wrap -- env PS1='jail> ' bash --norc`));
  await terminal.shows("jail> ");
  terminal.write("echo $TERM $(stty size) $(stty -a | grep -o -- '.iutf8') é\r");
  await terminal.shows("xterm-256color 30 100 iutf8 é\r\n");
  terminal.write("bash -c \"trap 'stty size' WINCH; echo wait''ing; while :; do sleep 0.05; done\"\r");
  await terminal.shows("waiting");
  terminal.resize(61, 17);
  await terminal.shows("17 61\r\n");
  terminal.write("\x03");
  await terminal.shows("jail> ");
  terminal.write("stty -opost; printf 'a\\nb\\n'; stty opost; seq 30000; exit 5\r");
  await terminal.shows("a\nb\n");
  const numbers = Array.from({ length: 30_000 }, (_, index) => `${index + 1}\r\n`).join("");
  expect((await terminal.shows("code 5 restored")).startsWith(numbers)).toBe(true);
});

test("each stream is a terminal or a pipe as it was given, and a stopped program's screen is taken down", async () => {
  const { daemon, workspace, inTerminal, newestRun } = await startWrapping();
  const kinds = `sh -c 'for fd in 0 1 2; do [ -t $fd ] && printf T >&2 || printf p >&2; done; printf "\\n" >&2; $0'`;
  const mixed = inTerminal(
    `echo piped | ${TOOLWARD} wrap -- ${kinds} cat; ${TOOLWARD} wrap -- ${kinds} 'seq 2' > out; echo done`,
  );
  await mixed.shows("pTT\r\npiped\r\n");
  await mixed.shows("TpT");
  await mixed.shows("done");
  expect(readFileSync(join(workspace, "out"), "utf8")).toBe("1\n2\n");

  const drawing = inTerminal(
    restoring(
      `${TOOLWARD} wrap -- sh -c 'printf "\\033[?1049h\\033[?25ldrawn"; curl -s http://refused.invalid >/dev/null; sleep 600'`,
    ),
  );
  await drawing.shows("drawn");
  const { plan } = await newestRun();
  const { id } = await until(async () => (await daemon.call("approval.list", { plan })).approvals[0]);
  expect(await drawing.shows("\x07")).toBe(
    `\x1b[22;2t\x1b]2;Approval needed: toolward approve ${id}\x1b\\\x07`,
  );
  await daemon.call("plan.pause", { id: plan });
  await drawing.shows("\x1b[?1049l\x1b[?25h");
  await drawing.shows("its plan was paused");
  await drawing.shows("code 129 restored");
});

test("a detached program outlives its terminal, and attach shows its screen, types into it, leaves it and ends with it", async () => {
  const { daemon, wrap, inTerminal, changes } = await startWrapping();
  const script = `printf '\\033[?1049h\\033[6n'; read -sd R; trap 'echo "drawn at $(stty size)"' WINCH; echo first
    until read -t 0; do sleep 0.05; done; read line; echo "$line" > typed; exit 6`;
  const started = await wrap(["--detach", "--", "bash", "-c", script]);
  const plan = started.stdout.trim();
  expect(started).toMatchObject({
    code: 0,
    stderr: `It is running. To return to it: toolward attach ${plan}\n`,
  });
  await expect(wrap(["--resume", plan, "--", "true"])).resolves.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is running in"),
  });

  const first = inTerminal(restoring(`${TOOLWARD} attach`));
  expect(await first.shows("first")).toMatch(/\[\?1049hfirst$/);
  await first.shows("drawn at 30 100");
  const second = inTerminal(restoring(`${TOOLWARD} attach ${plan}`));
  await second.shows("first");
  first.write("\x1c");
  await first.shows("\x1b[?1049l");
  await first.shows("code 0 restored");
  second.write("hello\r");
  await second.shows("added     typed");
  await second.shows("code 6 restored");
  expect(await changes(plan)).toEqual(["added typed"]);
  expect(await daemon.cli(["attach", plan])).toMatchObject({
    code: 6,
    stderr: expect.stringContaining("added     typed"),
  });
});

test("only the operator attaches, with a bounded number of terminals, a bounded replay, and no hold on the program", async () => {
  const { daemon, workspace, newestRun } = await startWrapping();
  const script = "stty -echo; head -c 2000000 /dev/zero; echo filled; read; head -c 30000000 /dev/zero";
  const terminal = { columns: 80, rows: 24, streams: ["stdin"] };
  const command = ["bash", "-c", script];
  const { plan } = await daemon.call("wrap.start", {
    command,
    program: "/bin/bash",
    cwd: workspace,
    terminal,
    detached: true,
  });
  async function attach(token = daemon.operatorToken) {
    const headers = { authorization: `Bearer ${token}` };
    const socket = new WebSocket(`ws://127.0.0.1:${daemon.port}/attach?plan=${plan}`, { headers });
    onTestFinished(() => socket.on("error", () => {}).terminate());
    const viewer = { socket, text: "" };
    socket.on("message", (data) => {
      viewer.text += data.subarray(1);
    });
    await once(socket, "open");
    return viewer;
  }
  await expect(attach((await daemon.agent()).session.token)).rejects.toThrow("403");
  const early = await attach();
  await until(() => early.text.includes("filled"));
  const late = await attach();
  await until(() => late.text.includes("filled"));
  expect(late.text.length).toBeLessThanOrEqual(256 * 1024);

  const others = await Promise.all(Array.from({ length: 14 }, () => attach()));
  await expect(attach()).rejects.toThrow("429");
  for (const { socket } of [early, ...others]) socket.terminate();
  late.socket.pause();
  late.socket.send(Buffer.from("\0\r"));
  await expect.poll(newestRun, { timeout: 30_000, interval: 200 }).toMatchObject({ exit_code: 0 });
});

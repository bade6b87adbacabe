// P5: what the daemon reads from its helpers in a jail: the maker of sockets, the holder, and a terminal's relay.
import { Server, Socket } from "node:net";
import xterm from "@xterm/headless";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { TerminalModes } from "../../../runtime/wraps/terminal-modes.ts";
import { shellWord } from "../../../sandbox/base/shell-word.ts";
import { Holder } from "../../../sandbox/process/bubblewrap/holder.ts";
import { BUBBLEWRAP, requireProgram } from "../../../src/launcher/programs.js";
import { socketsFrom } from "../../support/scripted-sockets.ts";
import { awkward, cuts, inPieces, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

const openSockets = () => process.getActiveResourcesInfo().filter((it) => it.startsWith("TCP")).length;

test("an order gets a socket of its kind or an error, and none leaks", LONG_ENOUGH, async () => {
  const actions = fc.constantFrom("listen", "connect");
  const reports = fc.oneof(
    mutated(fc.constant({ id: "own" })),
    mutated(fc.constant({ id: "own", error: "EIO" })),
  );
  const lies = fc.array(fc.record({ message: fc.oneof(reports, awkward), kind: fc.option(actions) }), {
    maxLength: 3,
  });
  const orders = await sample(fc.tuple(actions, lies), 60);
  // The last message is true, so that no order waits for its timeout. No message has another order's id.
  const scripts = orders.map(([kind, first], index) =>
    [...first, { message: { id: "own" }, kind }].map((it) =>
      it.message?.id === "own" || typeof it.message?.id === "number"
        ? { ...it, message: { ...it.message, id: index + 1 } }
        : it,
    ),
  );
  const sockets = socketsFrom(scripts);
  const before = openSockets();

  // All are made at once, so that one helper gets them all.
  const results = await Promise.allSettled(orders.map(([action]) => sockets[action]({ host: "", port: 0 })));
  for (const [index, { value, reason }] of results.entries()) {
    const [action, first] = orders[index];
    const what = `${action} got ${JSON.stringify(scripts[index])}`;
    if (reason) expect(first.length > 0 && typeof reason.code === "string", `${what}: ${reason}`).toBe(true);
    else expect(value, what).toBeInstanceOf(action === "listen" ? Server : Socket);
    value?.[action === "listen" ? "close" : "destroy"]();
  }
  expect(new Set(results.map(({ status }) => status)).size).toBe(2);
  await expect.poll(openSockets).toBe(before);
});

test("each command of the holder gets its own answer, whatever the others print", LONG_ENOUGH, async () => {
  const holder = await Holder.start(requireProgram(BUBBLEWRAP), ["--ro-bind", "/", "/", "--dev", "/dev"]);
  onTestFinished(() => holder.stop());
  // Its commands name paths and print errors about them, so their text can be anything but a NUL.
  const texts = fc
    .oneof(
      fc.string({ unit: "binary" }),
      awkward.map((it) => (typeof it === "string" ? it : JSON.stringify(it))),
    )
    .chain((text) => mangled(fc.constantFrom(text, `${text}\n0\n`, `\\0${text}\\00\\0`, text.repeat(20))))
    .map((bytes) => `${bytes}`.replaceAll("\0", ""));
  const commands = await sample(fc.tuple(texts, fc.constantFrom(0, 0, 1, 10, 255)), 200);
  const answers = commands.map(([text, code]) =>
    holder.run(`printf %s ${shellWord(text)} >&2; (exit ${code})`).catch(({ message }) => message),
  );
  for (const [index, [text, code]] of commands.entries()) {
    const error = text.trim().split("\n")[0] || `exit code ${code}`;
    expect(await answers[index], JSON.stringify(text)).toBe(code === 0 ? undefined : error);
  }
});

const MODES = {
  1: "applicationCursorKeysMode",
  7: "wraparoundMode",
  1004: "sendFocusMode",
  2004: "bracketedPasteMode",
};
const switches = fc
  .tuple(
    fc.subarray([...Object.keys(MODES), "25", "1049", "9999"], { minLength: 1 }),
    fc.constantFrom("h", "l"),
  )
  .map(([modes, action]) => `\x1b[?${modes.join(";")}${action}`);
// biome-ignore format: by kind
const others = fc.constantFrom(
  "\x1b[>1u", "\x1b[<u", "\x1b[>4;2m", "\x1b[>4m", "\x1b[1;31m", "\x1b]0;[?1h\x07", "\x1b]8;;é\x1b\\", "\x1bP+q41\x1b\\", "\x1b(B",
  "[?2004h", "é", "😀", "\r\n",
);
const outputs = fc.array(fc.oneof(switches, others), { maxLength: 12 }).map((it) => it.join(""));

function following(pieces) {
  const modes = new TerminalModes();
  for (const piece of pieces) modes.follow(piece);
  const { entering, leaving, isBetweenSequences } = modes;
  return { entering, leaving, isBetweenSequences };
}

async function modesOfTerminalAfter(output) {
  const terminal = new xterm.Terminal({ rows: 2, cols: 2, allowProposedApi: true });
  await new Promise((resolve) => terminal.write(output, resolve));
  return [terminal.buffer.active.type, ...Object.values(MODES).map((name) => terminal.modes[name])];
}

test("a relay's output sets the modes that it would in a terminal", LONG_ENOUGH, async () => {
  const atFirst = await modesOfTerminalAfter("");
  for (const [output, places] of await sample(fc.tuple(outputs, cuts), 60)) {
    const { entering, leaving, isBetweenSequences } = following(inPieces(Buffer.from(output), places));
    const what = JSON.stringify(output);
    expect(await modesOfTerminalAfter(entering), what).toEqual(await modesOfTerminalAfter(output));
    expect(await modesOfTerminalAfter(output + leaving), what).toEqual(atFirst);
    expect(isBetweenSequences, what).toBe(true);
  }
  for (const [bytes, places] of await sample(fc.tuple(mangled(outputs), cuts), 500)) {
    const what = JSON.stringify(bytes.toString("latin1"));
    const modes = following([bytes]);
    expect(following(inPieces(bytes, places)), what).toEqual(modes);
    // The operator's terminal gets these, so they must hold nothing else of the program's.
    const sequences = (modes.entering + modes.leaving).split("\x1b[").slice(1);
    for (const sequence of sequences) expect(sequence, what).toMatch(/^(\?\d+[hl]|[<>]\d*u|>4(;\d)?m)$/);
  }
});

// Files that are not UTF-8: no character is silently lost.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startServer } from "../../support/http.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const hex = (text) => Buffer.from(text, "hex");
const start = (files, options) => startInWorkspace(files, { profile: NO_BREAKER, ...options });

/** For each encoding, a text and its bytes, made without the library that the tools use. */
const SAMPLES = {
  latin1: ["title=Größe\r\n\x80\n", Buffer.from("title=Größe\r\n\x80\n", "latin1")],
  "windows-1252": ["title=€\n", hex("7469746c653d800a")],
  Shift_JIS: ["title=日本語 表\n", hex("7469746c653d93fa967b8cea20955c0a")],
  "utf-16le": ["\ufefftitle=Ċ上😀\r\n", Buffer.from("\ufefftitle=Ċ上😀\r\n", "utf16le")],
  "utf-16be": ["\ufefftitle=ਊ😀\n", Buffer.from("\ufefftitle=ਊ😀\n", "utf16le").swap16()],
};

test("a file that is not UTF-8 is named as such, and with its encoding a read, write or edit keeps every byte", async () => {
  const files = Object.fromEntries(Object.entries(SAMPLES).map(([encoding, [, bytes]]) => [encoding, bytes]));
  const { agent, workspace } = await start(files);
  for (const [encoding, [text]] of Object.entries(SAMPLES)) {
    const path = encoding;
    const asUtf8 = { path, encoding: text.startsWith("\ufeff") ? "utf8" : undefined };
    expect((await agent.submit("fs.read", asUtf8)).error?.message).toMatch(/not UTF-8.*encoding/);
    const { content } = await agent.run("fs.read", { path, encoding });
    expect(content).toBe(text);
    await agent.run("fs.write", { path: `${path}.copy`, content, encoding });
    await agent.run("fs.edit", { path, old: "title", new: "name", encoding });
    expect((await agent.run("fs.read", { path, encoding })).content).toBe(text.replace("title", "name"));
    await agent.run("fs.edit", { path, old: "name", new: "title", encoding });
  }
  await agent.apply();
  for (const [path, bytes] of Object.entries(files)) {
    expect(readFileSync(join(workspace, path))).toEqual(bytes);
    expect(readFileSync(join(workspace, `${path}.copy`))).toEqual(bytes);
  }
});

/** For each letters and encoding, their bytes. */
const [JAPANESE, CHINESE, RUSSIAN, GERMAN] = [
  ["日本語", "93fa967b8cea"],
  ["中文", "d6d0cec4"],
  ["да", "c4c1"],
  ["Größe", "4772f6df65"],
];
const declaring = (head, [letters, bytes]) => [
  `${head}\ntitle=${letters}\n`,
  Buffer.concat([Buffer.from(`${head}\ntitle=`), hex(`${bytes}0a`)]),
];

const DECLARED = {
  "meta.html": declaring('<!-- <meta charset="koi8-r"> --><meta charset=Shift_JIS>', JAPANESE),
  page: declaring('<html><meta http-equiv="Content-Type" content="text/html; charset=gb2312">', CHINESE),
  "mail.html": declaring('<meta charset="iso-2022-jp">', ["日本", "1b2442467c4b5c1b2842"]),
  "feed.xml": declaring("<?xml version='1.0' encoding='KOI8-R'?>", RUSSIAN),
  "style.css": declaring('@charset "x-sjis";', JAPANESE),
  "emacs.py": declaring("#!/usr/bin/python\r\n# -*- coding: latin-1-dos -*-", GERMAN),
  "vim.c": declaring("/* vim: set fileencoding=cp936 : */", CHINESE),
  "de.po": declaring('msgstr ""\n"Content-Type: text/plain; charset=ISO-8859-15\\n"', GERMAN),
  "paper.tex": declaring("\\usepackage[latin1]{inputenc}", GERMAN),
  "utf-16le": SAMPLES["utf-16le"],
  "utf-16be": SAMPLES["utf-16be"],
  "utf-32le": ["\ufefftitle😀", hex("fffe00007400000069000000740000006c0000006500000000f60100")],
  "unmarked.xml": ["<?xml?>title=Ċ", Buffer.from("<?xml?>title=Ċ", "utf16le")],
  "stale.html": ['<meta charset="latin1">title=日本語', Buffer.from('<meta charset="latin1">title=日本語')],
};

test("a text that declares its encoding is read in it, from a file and from the web, and keeps it when it is changed", async () => {
  const samples = Object.entries(DECLARED);
  const sending = (type, bytes) => (_, response) =>
    response.writeHead(200, { "content-type": type }).end(bytes);
  const server = await startServer({
    ...Object.fromEntries(
      samples.map(([path, [, bytes]]) => [
        `/${path}`,
        sending(path.endsWith("html") ? "text/html" : "text/plain", bytes),
      ]),
    ),
    "/header": sending('text/html; charset="GBK"', declaring("<meta charset=koi8-r>", CHINESE)[1]),
    "/marked": sending("text/plain; charset=latin1", Buffer.from("\ufeffGröße")),
  });
  const files = Object.fromEntries(samples.map(([path, [, bytes]]) => [path, bytes]));
  const { agent, workspace } = await start(files, { config: { http_hosts: [server.host] } });
  const get = async (path) => (await agent.run("http.get", { url: `${server.url}/${path}` })).body;
  for (const [path, [text]] of samples) {
    expect((await agent.run("fs.read", { path })).content, path).toBe(text);
    await agent.run("fs.write", { path, content: text.replace("\ufeff", "").replace("title", "name") });
    expect(await agent.run("fs.edit", { path, old: "name", new: "title" })).toEqual({ path, replaced: 1 });
    if (!/^(de|paper|stale)\./.test(path)) expect(await get(path), path).toBe(text.replace("\ufeff", ""));
  }
  expect(await agent.changes()).toEqual([]);
  expect([await get("header"), await get("marked")]).toEqual([expect.stringContaining("中文"), "Größe"]);
  const later = { path: "feed.xml", offset: DECLARED["feed.xml"][1].indexOf("title") };
  expect(await agent.run("fs.read", later)).toMatchObject({ content: "title=да\n", encoding: "koi8-r" });

  const converted = await agent.run("fs.edit", { path: "emacs.py", old: "latin-1-dos", new: "utf-8" });
  expect(converted.converted_to).toBe("utf-8");
  const ascii = {
    "ascii.py": "# coding: latin-1\nA",
    "prose.rs": "// Decoding: latin1 input\nA",
    "quoting.ts": 'html("<meta charset=latin1>", A)',
  };
  for (const [path, content] of Object.entries(ascii)) {
    await agent.run("fs.write", { path, content });
    expect(await agent.run("fs.read", { path })).toEqual({ path, size: content.length, content });
    await agent.run("fs.edit", { path, old: "A", new: "é" });
  }
  await agent.apply();
  const onDisk = (path, encoding) => readFileSync(join(workspace, path), encoding);
  expect(onDisk("emacs.py", "utf8")).toContain("Größe");
  expect(onDisk("ascii.py", "latin1")).toBe("# coding: latin-1\né");
  for (const path of ["prose.rs", "quoting.ts"]) expect(onDisk(path, "utf8")).toContain("é");
});

test("a character that the encoding cannot hold is refused by name, and nothing is written", async () => {
  const { agent } = await start({ a: "price", twin: hex("618790") });
  for (const [encoding, character, name] of [
    ["latin1", "€", "U+20AC"],
    ["shift_jis", "😀", "U+1F600"],
    // The standard's encoder writes this one as a backslash.
    ["shift_jis", "¥", "U+00A5"],
    ["utf-16le", "\ud83d", "U+D83D"],
    ["utf8", "\ud83d", "U+D83D"],
    [undefined, "\ude00", "U+DE00"],
  ]) {
    const job = await agent.submit("fs.write", { path: "b", content: `x\n${character}`, encoding });
    expect(job.error?.message).toContain(name);
    expect(job.error.message).toContain("line 2");
  }
  const edit = async (input) => (await agent.submit("fs.edit", input)).error?.message;
  expect(await edit({ path: "a", old: "price", new: "€", encoding: "latin1" })).toContain("U+20AC");
  expect(await edit({ path: "a", old: "price", new: "\ud83d" })).toContain("U+D83D");
  expect(await edit({ path: "a", old: "p", new: "q", encoding: "klingon" })).toMatch(/klingon.*shift_jis/);

  // Shift_JIS has two codes for ≒, and a write would choose the other.
  expect(await edit({ path: "twin", old: "a", new: "b", encoding: "shift_jis" })).toMatch(/other bytes/);
  expect(await agent.run("fs.read", { path: "twin", encoding: "shift_jis" })).toMatchObject({
    content: "a≒",
    warning: expect.stringMatching(/other bytes/),
  });
  expect(await agent.changes()).toEqual([]);
});

test("no page begins or ends inside a character", async () => {
  const long = {
    "utf-8": [`a${"😀".repeat(80_000)}`, Buffer.from(`a${"😀".repeat(80_000)}`)],
    shift_jis: [`a${"表".repeat(150_000)}`, hex(`61${"955c".repeat(150_000)}`)],
    "utf-16le": [`a${"😀".repeat(80_000)}`, Buffer.from(`a${"😀".repeat(80_000)}`, "utf16le")],
  };
  const { agent } = await start({
    ...Object.fromEntries(Object.entries(long).map(([encoding, [, bytes]]) => [encoding, bytes])),
    lines: Buffer.from("上ਊĀ\nĊ\nlast", "utf16le"),
  });
  for (const [encoding, [text]] of Object.entries(long)) {
    const first = await agent.run("fs.read", { path: encoding, encoding });
    const rest = await agent.run("fs.read", { path: encoding, encoding, offset: first.next_offset });
    expect(first.content + rest.content === text, encoding).toBe(true);
  }
  const second = await agent.run("fs.read", { path: "lines", encoding: "utf-16le", line: 2, limit: 1 });
  expect(second).toMatchObject({ content: "Ċ\n", next_offset: 12 });
  for (const input of [
    { path: "utf-8", offset: 2 },
    { path: "lines", encoding: "utf-16le", offset: 1 },
  ])
    expect((await agent.submit("fs.read", input)).error?.message).toMatch(/inside a character/);
});

test("a tool's own readText of a file that is not UTF-8 throws", async () => {
  const code = `export const execute = ({ path }, { fs }) => fs.readText(path).catch(({ code, message }) => [code, message]);`;
  const files = { latin1: SAMPLES.latin1[1], utf8: "\ufeffGröße \ufffd" };
  const { agent } = await start(files, { tools: { read: { code, grants: { workspace: "read" } } } });
  expect(await agent.run("read", { path: "latin1" })).toEqual([
    "EILSEQ",
    expect.stringContaining('"latin1" is not UTF-8'),
  ]);
  expect(await agent.run("read", { path: "utf8" })).toBe(files.utf8);
});

test("a tool's own write of half a surrogate pair is refused", async () => {
  const code = 'export const execute = (_, ctx) => ctx.fs.write("a", "😀".slice(0, 1));';
  const tools = { half: { code, effect: "write", grants: { workspace: "write" } } };
  const { agent } = await start({}, { tools });
  expect((await agent.submit("half")).error?.message).toContain("U+D83D");
  expect(await agent.changes()).toEqual([]);
});

test("a search, a command and git say when their text has lost letters", async () => {
  const { agent, workspace } = await start({ latin: "title\n", plain: "title=Größe\n" });
  sh(workspace, `${GIT} init -q && ${GIT} add . && ${GIT} commit -qm first`);
  writeFileSync(join(workspace, "latin"), Buffer.from("title=Größe\n", "latin1"));
  expect((await agent.run("fs.search", { pattern: "title" })).matches).toEqual([
    { path: "latin", line: 1, text: "title=Gr\ufffd\ufffde", lossy: true },
    { path: "plain", line: 1, text: "title=Größe" },
  ]);
  expect(await agent.run("shell.exec", { command: "cat latin" })).toMatchObject({ lossy: true });
  expect(await agent.run("shell.exec", { command: "cat plain" })).not.toHaveProperty("lossy");
  expect(await agent.run("git.diff", {})).toMatchObject({ lossy: true });
  expect(await agent.run("git.log", {})).not.toHaveProperty("lossy");
});

test("an encoding's other common names work, and an error names no line of a built-in tool", async () => {
  const names = { cp1252: "windows-1252", CP932: "Shift_JIS", sjis: "Shift_JIS", "latin-9": "latin1" };
  const files = Object.entries(names).map(([name, sample]) => [name, SAMPLES[sample][1]]);
  const { agent } = await start(Object.fromEntries(files));
  for (const [name, sample] of Object.entries(names))
    expect
      .soft((await agent.submit("fs.read", { path: name, encoding: name })).output?.content)
      .toBe(SAMPLES[sample][0]);
  const { error } = await agent.submit("fs.read", { path: "sjis", encoding: "cp437" });
  expect(error.message).toContain("There is no encoding");
  await agent.run("fs.write", { path: "rare.py", content: "# coding: IBM855\n\xe9", encoding: "latin1" });
  expect((await agent.submit("fs.read", { path: "rare.py" })).error.message).toMatch(
    /declares.*IBM855.*iconv/,
  );
  expect(JSON.stringify(error)).not.toMatch(/\.ts:\d/);
});

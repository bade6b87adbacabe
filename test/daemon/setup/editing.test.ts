// A setting is added to a file as people lay it out, and all else stays.
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Home } from "../../../src/home.ts";
import { parseSettings, withSetting } from "../../../src/setup/files/settings.ts";
import { updateFile } from "../../../src/setup/files/user-file.ts";
import { scratch } from "../../support/system.ts";

const ENTRY = { command: "yes", args: ["a: b # c", "1", 'two\n"lines"'], env: { A: "" } };

/** In each, the section `s` has the server `old`. */
const WITH_SERVERS = {
  "a.yaml": [
    "# top\ns:\n    # about old\n    old:\n        a: 1 # one\n        # b: 2\n\n# next\nz:   [ 1,2 ]\n",
    "---\ns:\n  old:\n    a: |\n      text\n...\n",
    "s: { old: {a: 1} } # flow\n",
    '{\n  "s": {\n    "old": {"a": 1}\n  }\n}',
  ],
  "a.json": [
    '{\n\t// top\n\t"s": { // here\n\t\t/* about old */\n\t\t"old": {"a":1}, // one\n\t},\n\t"z":  1.0\n}\n',
    '{"z":12345678901234567890,"s":{"old":{"a":1}}}',
  ],
  "a.toml": [
    "# top\nz   = '''\n[s.new]\n'''\n\n[s.old] # one\na = 1\n\n[s.old.env]\nA = 'b'\n\n# next\n[y]\n",
    "[s]\nold = { a = 1 } # one\n",
    "s.old.a = 1 # dotted\n\n[y]\n",
  ],
};
const WITHOUT = {
  "a.yaml": ["", "# only\n", "z: 1", "s:\nz: 1\n", "s: ~ # none\n", "{}", "{ s: {} }"],
  "a.json": ["", "// only\n", "{}", '{ "s": { /* none */ } }', '{\n  "s": {\n  }\n}'],
  "a.toml": ["", "z = 1", "[s]\n", "s = {}\n", "[y]\nz = 1 # last"],
};
const casesOf = (texts) =>
  Object.entries(texts).flatMap(([file, all]) =>
    all.flatMap((text) => [text, text.replaceAll("\n", "\r\n")].map((it) => [file, it])),
  );
const commentsIn = (text) => text.match(/(#|\/\/|\/\*) \w{2,}/g) ?? [];

test("adding and then removing an entry gives the same bytes", () => {
  for (const [file, text] of casesOf(WITH_SERVERS)) {
    const added = withSetting(file, text, ["s", "new"], ENTRY);
    expect.soft(parseSettings(file, added).s.new, text).toEqual(ENTRY);
    expect.soft(withSetting(file, added, ["s", "new"], undefined)).toBe(text);
    const replaced = withSetting(file, added, ["s", "old"], undefined);
    expect.soft(Object.keys(parseSettings(file, replaced).s), text).toEqual(["new"]);
    for (const comment of commentsIn(text).filter((it) => /top|about|next/.test(it)))
      expect.soft(replaced).toContain(comment);
  }
});

test("a first entry gets its section, with the file's own line breaks", () => {
  for (const [file, text] of casesOf(WITHOUT)) {
    const added = withSetting(file, text, ["s", "new"], ENTRY);
    expect.soft(parseSettings(file, added).s, text).toEqual({ new: ENTRY });
    expect.soft(commentsIn(added)).toEqual(commentsIn(text));
    if (text.includes("\r")) expect.soft(added).not.toMatch(/(?<!\r)\n/);
  }
});

test("a change that would alter another setting is refused", () => {
  for (const [file, text] of [
    ["a.yaml", "s:\n  old: &shared { a: 1 }\n  other: *shared\n"],
    ["a.json", '{ "s": { "old": { "a": 1 }, "old": { "a": 2 } } }'],
  ])
    expect(() => withSetting(file, text, ["s", "old"], undefined)).toThrow(/s.old cannot be changed/);
});

test("a file keeps its encoding, and what another program saves meanwhile", async () => {
  const home = new Home(scratch());
  const file = join(home.path, "a");
  const append = () => updateFile(home, file, (text) => `${text}é`);
  for (const encode of [
    (text) => Buffer.from(`\ufeff${text}`),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  ]) {
    writeFileSync(file, encode("ß\r\n"));
    await append();
    expect(readFileSync(file)).toEqual(encode("ß\r\né"));
  }
  writeFileSync(file, "\nGröße", "latin1");
  await expect(append()).rejects.toThrow("a:2: not UTF-8");

  writeFileSync(file, "old");
  await updateFile(home, file, (text) => {
    if (text === "old") writeFileSync(file, "saved");
    return `${text}!`;
  });
  expect(readFileSync(file, "utf8")).toBe("saved!");

  symlinkSync("not-yet", join(home.path, "link"));
  await updateFile(home, join(home.path, "link"), () => "new");
  expect(existsSync(join(home.path, "not-yet"))).toBe(true);
});

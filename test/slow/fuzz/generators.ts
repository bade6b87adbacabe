// Seeded bad input. SEED chooses it, and FUZZ multiplies how much of it there is.
import * as fc from "fast-check";
import { z } from "zod";

const SCALE = Number(process.env.FUZZ ?? 1);
export const LONG_ENOUGH = { timeout: 60_000 * Math.max(1, SCALE) };

export const sample = (arbitrary, count) =>
  fc.sample(arbitrary, { seed: Number(process.env.SEED ?? 7), numRuns: Math.ceil(count * SCALE) });

const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

// biome-ignore format: by kind
const AWKWARD = [
  null, true, false, [], {}, [null], [[]], nested(60), nested(70),
  0, -1, 0.5, 1e-9, 1e9, 2 ** 31, 2 ** 53 - 1, 2 ** 53, 1e308,
  "", " ", "0", "null", "a\0b", "a\nb", "\ud800", "😀", "%", "' OR 1 --", "*", "{,}", "(", "\\", "x".repeat(200), "x".repeat(5000),
  "__proto__", "constructor", "toString", "length", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59", "2026-02-30",
  JSON.parse('{"__proto__": {"polluted": 1}}'), { constructor: 1 }, { toString: 1, valueOf: 1 }, { toJSON: 1 }, { length: 1e9 },
];

export const awkward = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...AWKWARD) },
  fc.jsonValue({ maxDepth: 2 }),
);
const awkwardText = fc.constantFrom(...AWKWARD.filter((it) => typeof it === "string"));
const mostly = (usual, rare) => fc.oneof({ weight: 6, arbitrary: usual }, rare);

/** Values that mostly fit a zod schema. `words` has, by key, the strings that mean something there. */
export function fitting(schema, words) {
  function of(node, key) {
    const branches =
      node.anyOf ?? node.oneOf ?? (Array.isArray(node.type) && node.type.map((type) => ({ ...node, type })));
    if (branches) return fc.oneof(...branches.map((branch) => of(branch, key)));
    if (node.enum) return fc.constantFrom(...node.enum);
    if (node.type === "null") return fc.constant(null);
    if (node.type === "boolean") return fc.boolean();
    if (node.type === "array") return fc.array(of(node.items, key), { maxLength: 2 });
    if (node.type === "object") return objectOf(node, key);
    if (node.type === "integer" || node.type === "number") {
      const { minimum = 0.5, maximum = 1e300 } = node;
      return fc.constantFrom(minimum, minimum + 1, Math.min(20, maximum), maximum);
    }
    if (node.format === "date-time")
      return fc.constantFrom("2026-01-01T00:00:00Z", "9999-01-01T00:00:00+02:00");
    if (node.format === "date") return fc.constant("2026-01-01");
    if (words[key]) return mostly(fc.constantFrom(...words[key]), awkwardText);
    return node.type === "string" ? mostly(fc.constantFrom("one", "two"), awkwardText) : awkward;
  }

  function objectOf({ properties, required = [], additionalProperties }, key) {
    if (!properties && words[key]?.[0] instanceof Object) return fc.constantFrom(...words[key]);
    if (!properties)
      return fc.dictionary(of({ type: "string" }, key), of(additionalProperties ?? {}), { maxKeys: 2 });
    const fields = Object.entries(properties).map(([name, field]) => {
      const value = of(field, name);
      return [
        name,
        required.includes(name) ? value : fc.oneof(value, fc.constant(undefined), fc.constant(undefined)),
      ];
    });
    return fc.record(Object.fromEntries(fields));
  }
  return of(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
}

/** Each member of a JSON value, as its parent and key. */
const membersOf = (value) =>
  value instanceof Object
    ? Object.keys(value).flatMap((key) => [[value, key], ...membersOf(value[key])])
    : [];

const CHANGES = [
  (parent, key, value) => Object.defineProperty(parent, key, { value }),
  (parent, key) => Reflect.deleteProperty(parent, key),
  (parent, key) => Object.defineProperty(parent, key, { value: [parent[key]] }),
  (parent, _, value) =>
    Reflect.set(parent, typeof value === "string" && value !== "length" ? value : "surplus", 1),
];

/** JSON values with up to `most` of their members replaced, removed, wrapped or given a neighbour. */
export function mutated(values, most = 2) {
  const changes = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...CHANGES), awkward), { maxLength: most });
  return fc.tuple(values, changes).map(([value, list]) => {
    const root = JSON.parse(JSON.stringify(value));
    for (const [place, change, other] of list) {
      const members = membersOf(root);
      if (members.length > 0) change(...members[place % members.length], structuredClone(other));
    }
    return root;
  });
}

const SYNTAX = [
  ..."{}[],:\"'\\-#&*!|>%@?\t\r\n\0 ",
  "\n  ",
  "---\n",
  "<<: ",
  "&a ",
  "*a ",
  "!!binary ",
  "!!set ",
  "1e999",
  "\ufeff",
];

/** Texts as bytes, with a few bytes removed, doubled or inserted. */
export function mangled(texts) {
  const added = fc.oneof(
    fc.constantFrom("", ...SYNTAX),
    fc.constantFrom(...SYNTAX),
    fc.uint8Array({ maxLength: 3 }),
    fc.constant(null),
  );
  const splices = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.constantFrom(0, 0, 1, 5, 30, 1e6), added), {
    minLength: 1,
    maxLength: 3,
  });
  return fc.tuple(texts, splices).map(([text, list]) =>
    list.reduce((bytes, [place, length, insert]) => {
      const at = place % (bytes.length + 1);
      const [before, cut, after] = [[0, at], [at, at + length], [at + length]].map((part) =>
        bytes.subarray(...part),
      );
      return Buffer.concat([before, ...(insert === null ? [cut, cut] : [Buffer.from(insert)]), after]);
    }, Buffer.from(text)),
  );
}

/** Where to cut some bytes: at these places, counted round, or else at every byte. */
export const cuts = fc.option(fc.array(fc.noBias(fc.nat()), { minLength: 1, maxLength: 8 }), { freq: 8 });

export function inPieces(bytes, places) {
  const inner = places?.map((place) => place % (bytes.length + 1)) ?? bytes.keys();
  const ends = [...new Set([0, ...inner, bytes.length])].sort((a, b) => a - b);
  return ends.slice(1).map((end, index) => bytes.subarray(ends[index], end));
}

// Loops over long lists that let the daemon answer others meanwhile.
import { pacer } from "./pacer.ts";

/** Reading the clock costs more than a light step does, so it is read once in this many. */
const STEPS_PER_LOOK = 32;
const SORTED_AT_ONCE = 4096;

/** For steps that take microseconds. Slower ones need a pacer of their own. */
export async function eachPaced<Item>(items: Iterable<Item>, step: (item: Item) => void): Promise<void> {
  const pace = pacer();
  let steps = 0;
  for (const item of items) {
    step(item);
    if (++steps % STEPS_PER_LOOK === 0) await pace();
  }
}

/** Like `items.map(step)`, without the results that are undefined. */
export async function collectPaced<Item, Result>(
  items: Iterable<Item>,
  step: (item: Item) => Result | undefined,
): Promise<Result[]> {
  const results: Result[] = [];
  await eachPaced(items, (item) => {
    const result = step(item);
    if (result !== undefined) results.push(result);
  });
  return results;
}

/** Leaves out the items that have no key. */
export async function groupedPaced<Item, Key>(
  items: Item[],
  keyOf: (item: Item) => Key | undefined,
): Promise<Map<Key, Item[]>> {
  const groups = new Map<Key, Item[]>();
  await eachPaced(items, (item) => {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  });
  return groups;
}

export const filteredPaced = <Item>(items: Item[], keeps: (item: Item) => boolean): Promise<Item[]> =>
  collectPaced(items, (item) => (keeps(item) ? item : undefined));

export async function sortedPaced<Item>(
  items: Item[],
  compare: (a: Item, b: Item) => number,
): Promise<Item[]> {
  const pace = pacer();
  const sorted = async (start: number, end: number): Promise<Item[]> => {
    await pace();
    if (end - start <= SORTED_AT_ONCE) return items.slice(start, end).sort(compare);
    const middle = (start + end) >>> 1;
    return collectPaced(merged(await sorted(start, middle), await sorted(middle, end), compare), (it) => it);
  };
  return sorted(0, items.length);
}

function* merged<Item>(left: Item[], right: Item[], compare: (a: Item, b: Item) => number): Generator<Item> {
  let next = 0;
  for (const item of left) {
    while (next < right.length && compare(right[next] as Item, item) < 0) yield right[next++] as Item;
    yield item;
  }
  yield* right.slice(next);
}

export const chunksOf = <Item>(items: Item[], size: number): Item[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );

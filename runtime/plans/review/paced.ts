// Grouping and filtering of long lists that lets the daemon answer meanwhile.
import { collectPaced, eachPaced } from "../../../sandbox/base/paced.ts";

/** Leaves out the items that have no key. */
export async function grouped<Item, Key>(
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

export const filtered = <Item>(items: Item[], keeps: (item: Item) => boolean): Promise<Item[]> =>
  collectPaced(items, (item) => (keeps(item) ? item : undefined));

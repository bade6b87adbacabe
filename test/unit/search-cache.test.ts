import { join } from "node:path";
import { expect, test } from "vitest";
import { namesIn, routeTo } from "../../sandbox/process/contents/machine-files.ts";
import { SearchCache } from "../../sandbox/process/contents/search-cache.ts";
import { scratch, writeFiles } from "../support/system.ts";

test("a search is shared, and is repeated only when something that it looked at changes", async () => {
  const home = scratch({ "bin/a": "" });
  const cache = new SearchCache();
  let searches = 0;
  const search = async () => {
    searches++;
    await new Promise(setImmediate);
    return ["bin", "later"].flatMap((name) => (routeTo(join(home, name)) ? namesIn(join(home, name)) : []));
  };
  const askTwice = async () => [
    ...(await Promise.all([1, 2].map(() => cache.get("key", search))))[1],
    searches,
  ];
  expect(await askTwice()).toEqual(["a", 1]);
  writeFiles(home, { history: "" });
  expect(await askTwice()).toEqual(["a", 1]);
  writeFiles(home, { "later/c": "" });
  expect(await askTwice()).toEqual(["a", "c", 2]);
  writeFiles(home, { "bin/b": "" });
  expect(await askTwice()).toEqual(["a", "b", "c", 3]);
});

// A view keeps its state in the address, as `#/path/parts?name=value`, so that Back, a reload and a link restore it.
import { signal } from "@preact/signals";

interface Address {
  hash: string;
  path: string[];
  params: URLSearchParams;
}

/** A parameter that is undefined or empty is left out. A list repeats its name. */
type Params = Record<string, string | readonly string[] | undefined>;

function currentAddress(): Address {
  const { hash } = location;
  const [, path = "", query = ""] = /^#\/([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { hash, path: (path || "inbox").split("/").filter(Boolean), params: new URLSearchParams(query) };
}

export const address = signal(currentAddress());

/** Must follow any use of `history`, of which the browser tells nobody. */
export function readAddress(): void {
  address.value = currentAddress();
}

addEventListener("hashchange", readAddress);

export const param = (name: string): string | undefined => address.value.params.get(name) ?? undefined;

/** Undefined unless the parameter is a whole number. */
export const numberParam = (name: string): number | undefined =>
  /^\d{1,15}$/.test(param(name) ?? "") ? Number(param(name)) : undefined;

export const paramList = (name: string): string[] => address.value.params.getAll(name);

/** The list without the item if it has it, and otherwise with it. */
export const toggled = (list: string[], item: string): string[] =>
  list.includes(item) ? list.filter((it) => it !== item) : [...list, item];

export function hrefOf(path: string, params: Params = {}, kept = new URLSearchParams()): string {
  const all = new URLSearchParams(kept);
  for (const [name, value = []] of Object.entries(params)) {
    all.delete(name);
    for (const item of [value].flat()) if (item !== "") all.append(name, item);
  }
  return `#/${path}${all.size > 0 ? `?${all}` : ""}`;
}

/** Changes some parameters of the view. With `replace`, as for typing and ticking, Back does not stop at this change. */
export function setParams(params: Params, step: "push" | "replace" = "replace"): void {
  const now = address.peek();
  // The user has just gone elsewhere, and `hashchange` is yet to come.
  if (location.hash !== now.hash) return;
  history[`${step}State`](null, "", hrefOf(now.path.join("/"), params, now.params));
  readAddress();
}

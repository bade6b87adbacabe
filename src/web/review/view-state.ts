// Where the reader is in a review, and what they have opened and closed.
import { useState } from "preact/hooks";
import { paramList, setParams, toggled } from "../address.ts";

/** `file` is the chosen entry, and `find` the filter. `flip` and `flip_folder` are open or closed against their default. */
type Name = "file" | "find" | "flip" | "flip_folder";

export interface ViewState {
  list(name: Name): string[];
  set(values: Partial<Record<Name, string[]>>): void;
}

/** For the review that is a view of its own. */
export const addressState: ViewState = { list: paramList, set: setParams };

/** For a review inside another view, which can hold several. */
export function useOwnState(): ViewState {
  const [state, setState] = useState<Partial<Record<Name, string[]>>>({});
  return { list: (name) => state[name] ?? [], set: (values) => setState({ ...state, ...values }) };
}

export function flip(state: ViewState, name: "flip" | "flip_folder", path: string): void {
  state.set({ [name]: toggled(state.list(name), path) });
}

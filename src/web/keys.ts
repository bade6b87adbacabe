import { useLayoutEffect } from "preact/hooks";

/**
 * Binds single-key shortcuts. They are off while typing, in a dialog or with a modifier, and do not repeat.
 */
export function useKeys(keys: Record<string, () => unknown> | undefined): void {
  useLayoutEffect(() => {
    if (!keys) return;
    function onKey(event: KeyboardEvent): void {
      const isBusy = (event.target as Element).closest(
        "input:not([type=checkbox]), textarea, select, dialog",
      );
      const handle = keys?.[event.key];
      if (!handle || isBusy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      handle();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

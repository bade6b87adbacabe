import type { ComponentChildren as Children } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { canAct } from "../actions.ts";
import { watchButton } from "../button-changes.ts";
import { useKeys } from "../keys.ts";

/** About as long as a double click, or as it takes to notice a change and hold back a press. */
const SETTLE_MS = 500;

export interface DecidingButtonProps {
  kind?: string | undefined;
  /** What the button acts on, where that can change while its label and its place stay the same. */
  subject?: string | undefined;
  /** A key that presses the button, under the same rules. */
  shortcut?: string | undefined;
  disabled?: boolean | undefined;
  children: Children;
}

interface Pressing {
  /** Without it, the button submits its form. */
  onPress?(): unknown;
  /** The user has shown that they read what the button acts on, so it need not wait. */
  isRead?: boolean;
}

/**
 * Every button that changes something. A press acts only on what was read: the button takes none for a moment
 * after it has appeared, moved, changed its meaning or been pressed.
 */
export function DecidingButton(props: DecidingButtonProps & Pressing) {
  const { kind, subject, shortcut, disabled, onPress, isRead, children } = props;
  const button = useRef<HTMLButtonElement>(null);
  const [changes, setChanges] = useState(0);
  const [settledAt, setSettledAt] = useState(-1);
  const changesAtPointerDown = useRef(0);
  const countChange = (): void => setChanges((count) => count + 1);
  useLayoutEffect(() => watchButton(button.current as HTMLElement, countChange), []);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSettledAt(changes), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [changes]);
  const isReady = (isRead || settledAt === changes) && !disabled && canAct();

  async function press(): Promise<void> {
    await onPress?.();
    countChange();
  }

  function onClick(event: MouseEvent): void {
    // `detail` counts the clicks of a double click, however slow. It is 0 for a key.
    const isMeant = event.detail === 0 || (event.detail === 1 && changesAtPointerDown.current === changes);
    if (!isReady || !isMeant) event.preventDefault();
    else if (onPress) void press();
  }
  useKeys(shortcut ? { [shortcut]: () => isReady && press() } : undefined);

  // Unlike `disabled`, `aria-disabled` lets the button keep the focus.
  return (
    <button
      ref={button}
      type={onPress ? "button" : "submit"}
      class={kind}
      data-subject={subject}
      aria-disabled={!isReady}
      aria-keyshortcuts={shortcut}
      onPointerDown={() => {
        changesAtPointerDown.current = changes;
      }}
      onClick={onClick}
    >
      {children}
      {shortcut && <kbd>{shortcut}</kbd>}
    </button>
  );
}

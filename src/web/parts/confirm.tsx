import type { ComponentChildren as Children } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { act, canAct, type Done } from "../actions.ts";
import { useKeys } from "../keys.ts";
import { DecidingButton } from "./deciding-button.tsx";
import { Line } from "./text.tsx";

interface ConfirmProps<Result> {
  /** The label of the button that confirms and, unless there is a `label`, of the one that opens the dialog. */
  verb: string;
  label?: Children;
  title: string;
  kind?: string;
  disabled?: boolean;
  /** A key that opens the dialog. */
  shortcut?: string;
  done: Done<Result>;
  run(form: FormData): Promise<Result>;
  children: Children;
}

/**
 * A button that asks for confirmation. The dialog's content and action are fixed when it opens, so that a
 * live update cannot change what is confirmed.
 */
export function Confirm<Result>(props: ConfirmProps<Result>) {
  const [asked, setAsked] = useState<ConfirmProps<Result> | undefined>(undefined);
  const isReady = canAct() && !props.disabled;
  const open = () => isReady && setAsked(props);
  useKeys(props.shortcut ? { [props.shortcut]: open } : undefined);
  // Opening decides nothing, so this button need not wait. It stays usable in a list that never stands still.
  return (
    <>
      <button type="button" class={props.kind} aria-haspopup="dialog" aria-disabled={!isReady} onClick={open}>
        {props.label ?? props.verb}
        {props.shortcut && <kbd>{props.shortcut}</kbd>}
      </button>
      {asked && <Dialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function Dialog<Result>(props: ConfirmProps<Result> & { onClose(): void }) {
  const { verb, title, kind, done, run, children, onClose } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [problem, setProblem] = useState("");
  const [isEdited, setEdited] = useState(false);
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    setEdited(false);
    // The dialog covers the page's messages, so a failure is shown in the dialog.
    if (await act(() => run(form), done, setProblem)) close();
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit} onInput={() => setEdited(true)}>
        <h2 id={titleId}>{title}</h2>
        <div class="dialog-body stack">{children}</div>
        {problem && (
          <p class="banner bad" role="alert">
            <Line text={problem} />
          </p>
        )}
        <div class="row end">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <DecidingButton kind={kind?.includes("danger") ? "danger" : "primary"} isRead={isEdited}>
            {verb}
          </DecidingButton>
        </div>
      </form>
    </dialog>
  );
}

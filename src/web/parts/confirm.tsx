import type { ComponentChildren as Children } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../runtime/base/errors.ts";
import { act, canAct } from "../actions.ts";
import { Line } from "./text.tsx";

interface ConfirmProps {
  /** The label of the button that opens the dialog, and of the one that confirms. */
  verb: string;
  title: string;
  kind?: string;
  done: string;
  run(form: FormData): Promise<unknown>;
  children: Children;
}

/**
 * A button that asks for confirmation. The dialog's content and action are fixed when it opens, so that a
 * live update cannot change what is confirmed.
 */
export function Confirm(props: ConfirmProps) {
  const [asked, setAsked] = useState<ConfirmProps | undefined>(undefined);
  return (
    <>
      <button type="button" class={props.kind} disabled={!canAct()} onClick={() => setAsked(props)}>
        {props.verb}
      </button>
      {asked && <Dialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function Dialog({ verb, title, kind, done, run, children, onClose }: ConfirmProps & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [problem, setProblem] = useState("");
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    // The dialog covers the page's toast, so a failure is shown in the dialog.
    const work = () =>
      run(form).catch((error) => {
        setProblem(messageOf(error));
        throw error;
      });
    if (await act(work, done)) close();
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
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
          <button type="submit" class={kind === "danger" ? "danger" : "primary"} disabled={!canAct()}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

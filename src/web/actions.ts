// Runs what the user does on the page, and shows its outcome as a message.
import { signal } from "@preact/signals";
import { messageOf } from "../../runtime/base/errors.ts";
import { connection } from "./live.ts";

const SUCCESS_MS = 6000;

export interface Message {
  text: string;
  /** Such a message is shown until it is dismissed, or until the next action. */
  isError: boolean;
}

/** What to say once an action has been answered. A function can say what really happened. */
export type Done<Result> = string | ((result: Result) => string | Message | undefined);

export const message = signal<Message | undefined>(undefined);
const running = signal(0);

/** Actions are disabled while offline or busy. A queued one might later apply to something else. */
export const canAct = (): boolean => connection.value.state === "online" && running.value === 0;

export function say(said: string | Message | undefined): void {
  const shown = typeof said === "string" ? { text: said, isError: false } : said;
  message.value = shown;
  if (!shown || shown.isError) return;
  setTimeout(() => {
    if (message.value === shown) message.value = undefined;
  }, SUCCESS_MS);
}

export const sayError = (text: string): void => say({ text, isError: true });

/** Runs an action, and resolves with whether it worked. */
export async function act<Result>(
  work: () => Promise<Result>,
  done?: Done<Result>,
  onError: (text: string) => void = sayError,
): Promise<boolean> {
  if (!canAct()) return false;
  running.value++;
  try {
    const result = await work();
    say(typeof done === "function" ? done(result) : done);
    return true;
  } catch (error) {
    onError(messageOf(error));
    return false;
  } finally {
    running.value--;
  }
}

export function download(name: string, parts: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

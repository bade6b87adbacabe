// Runs what the user does on the page, and shows its outcome in a toast.
import { signal } from "@preact/signals";
import { messageOf } from "../../runtime/base/errors.ts";
import { connection } from "./live.ts";

const SUCCESS_MS = 4000;

export const toast = signal<{ text: string; isError: boolean } | undefined>(undefined);
const running = signal(0);

/** Actions are disabled while offline or busy. A queued one might later apply to something else. */
export const canAct = (): boolean => connection.value.state === "online" && running.value === 0;

/** Runs an action, and resolves with whether it worked. A failure is shown until it is dismissed. */
export async function act(work: () => Promise<unknown>, done?: string): Promise<boolean> {
  if (!canAct()) return false;
  running.value++;
  try {
    await work();
    const shown = done ? { text: done, isError: false } : undefined;
    toast.value = shown;
    setTimeout(() => {
      if (toast.value === shown) toast.value = undefined;
    }, SUCCESS_MS);
    return true;
  } catch (error) {
    toast.value = { text: messageOf(error), isError: true };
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

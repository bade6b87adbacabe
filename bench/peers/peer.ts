import type { ChildProcess } from "node:child_process";
import { once } from "node:events";

/**
 * Another system that Toolward's calls are compared with. Its `echo` throws unless the message comes back.
 */
export interface Peer extends AsyncDisposable {
  echo(input: { message: string }): Promise<void>;
}

export function expectEcho(answer: string | undefined, message: string): void {
  if (!answer?.endsWith(message)) throw new Error(`the echo of "${message}" was ${JSON.stringify(answer)}`);
}

export async function end(child: ChildProcess): Promise<void> {
  child.kill("SIGKILL");
  await once(child, "exit");
}

// Runs a module of this folder in a child process, and calls its exported functions one at a time.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

type Functions = Record<string, (...args: never[]) => unknown>;

export function startRemote<Module extends Functions>(file: string, execArgv: string[] = []) {
  const child = fork(join(import.meta.dirname, "serve.ts"), [`./${file}`], { execArgv });
  const exited = once(child, "exit");
  return {
    async call<Name extends keyof Module>(name: Name, ...args: Parameters<Module[Name]>) {
      child.send({ name, args });
      const [answer] = await Promise.race([once(child, "message"), exited.then(() => [])]);
      if (!answer) throw new Error(`${file} ended during ${String(name)}`);
      return answer.result as Awaited<ReturnType<Module[Name]>>;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      child.kill();
      await exited;
    },
  };
}

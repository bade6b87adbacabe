import { lossyMark, wellFormed } from "../base/lossy-text.ts";
import type { Context, ExecResult, Fetch, Files } from "../contract/tool-api.ts";
import type { AttemptChannel } from "./attempt-channel.ts";
import { fromBase64, toBase64 } from "./bytes.ts";

import { createFetch } from "./fetch.ts";

/** A tool's `ctx`. Its functions are bound, so a tool may destructure it: `execute(input, { log })`. */
export class AttemptContext implements Context {
  readonly job: Context["job"];
  readonly #attempt: AttemptChannel;
  #fetch: Fetch | undefined;

  constructor(job: Context["job"], attempt: AttemptChannel) {
    this.job = job;
    this.#attempt = attempt;
  }

  readonly log = (...parts: unknown[]): void => this.#attempt.log(parts);
  readonly cost = (usd: number): void => this.#attempt.cost(usd);
  readonly progress = (done: number | string, total?: number, message?: string): void =>
    this.#attempt.progress(done, total, message);

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }

  get tools(): Context["tools"] {
    return {
      call: async (name, input) => await this.#attempt.call("tools.call", { name, input }),
      list: async () => await this.#attempt.call("tools.list", {}),
    };
  }

  get exec(): Context["exec"] {
    return async (command, options) => {
      const result = await this.#attempt.call<ExecResult>("exec", { ...options, command });
      return { ...result, ...lossyMark(result.stdout, result.stderr) };
    };
  }

  get processes(): Context["processes"] {
    const attempt = this.#attempt;
    return {
      start: async (command, options) => await attempt.call("processes.start", { ...options, command }),
      read: async (process, options) => await attempt.call("processes.read", { ...options, process }),
      write: async (process, text, options) =>
        await attempt.call("processes.write", { ...options, process, text: wellFormed(text) }),
      stop: async (process) => await attempt.call("processes.stop", { process }),
      list: async () => await attempt.call("processes.list", {}),
    };
  }

  get fetch(): Fetch {
    this.#fetch ??= createFetch(this.#attempt);
    return this.#fetch;
  }

  get fs(): Files {
    const attempt = this.#attempt;
    return {
      readText: async (path) => await attempt.call("fs.readText", { path }),
      readBytes: async (path, range) => fromBase64(await attempt.call("fs.readBytes", { ...range, path })),
      noteShown: async (path, range) => await attempt.call("fs.noteShown", { ...range, path }),
      stat: async (path) => await attempt.call("fs.stat", { path }),
      list: async (path, options) => await attempt.call("fs.list", { ...options, path }),
      search: async (pattern, options) => await attempt.call("fs.search", { ...options, pattern }),
      write: async (path, content) =>
        await attempt.call(
          "fs.write",
          typeof content === "string"
            ? { path, text: wellFormed(content) }
            : { path, base64: toBase64(content) },
        ),
      mkdir: async (path) => await attempt.call("fs.mkdir", { path }),
      remove: async (path, options) => await attempt.call("fs.remove", { ...options, path }),
      move: async (from, to, options) => await attempt.call("fs.move", { ...options, from, to }),
    };
  }
}

// The first script in every isolate. The bridge stays in this closure, out of the tool's reach.

import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { HOOKS_GLOBAL } from "../../contract/messages.ts";
import type { Tool } from "../../contract/tool-api.ts";
import { describeError } from "../describe.ts";
import { createDispatcher } from "../dispatcher.ts";
import type { Bridge, IsolateEntryPoints } from "./bridge.ts";
import { installFetch } from "./global-fetch.ts";
import { installTimers } from "./timers.ts";
import { installWebBasics } from "./web-basics.ts";

const { unheard_messages, unheard_message_bytes } = SANDBOX_LIMITS;

/** Makes an isolate wait when it has posted a lot without a pause, so that a flood slows only that isolate. */
function pacedPost({ post, postAndWait }: Bridge): (batch: string) => void {
  let posts = 0;
  let chars = 0;
  return (batch) => {
    chars += typeof batch === "string" ? batch.length : unheard_message_bytes;
    if (++posts < unheard_messages && chars < unheard_message_bytes) return post(batch);
    posts = 0;
    chars = 0;
    postAndWait(batch);
  };
}

export function boot(bridge: Bridge): (name: keyof IsolateEntryPoints, value: never) => unknown {
  const { promise: failure, reject: fail } = Promise.withResolvers<never>();
  let evaluateBundle: Parameters<IsolateEntryPoints["load"]>[0];
  let onCryptoAnswer: ((message: string) => void) | undefined;
  const dispatcher = createDispatcher(async () => {
    await evaluateBundle(installFetch);
    return Reflect.get(globalThis, HOOKS_GLOBAL) as Tool;
  }, pacedPost(bridge));
  const askCrypto = (message: string): Promise<string> =>
    new Promise((resolve) => {
      onCryptoAnswer = resolve;
      bridge.callCrypto(message);
    });
  installWebBasics(bridge, dispatcher.log, askCrypto);
  const entryPoints: IsolateEntryPoints = {
    load(bundle) {
      evaluateBundle = bundle;
      return failure;
    },
    deliver: dispatcher.deliver,
    answerCrypto: (message) => onCryptoAnswer?.(message),
    fireTimer: installTimers(bridge, (error) => dispatcher.log("Uncaught:", describeError(error).message)),
  };
  return (name, value) => {
    try {
      return entryPoints[name](value);
    } catch (error) {
      // Reject with a string, since isolated-vm would run an object's getters while it copies it.
      return fail(`${describeError(error).message}`);
    }
  };
}

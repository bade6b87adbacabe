import { registerHooks } from "node:module";
import type { MessagePort } from "node:worker_threads";
import { HOOKS_GLOBAL, type ToolCode } from "../contract/messages.ts";
import type { Tool } from "../contract/tool-api.ts";
import { createDispatcher } from "./dispatcher.ts";

export interface ThreadTask {
  tool: ToolCode;
  port: MessagePort;
}

/** Serves one activation until the thread is ended. */
export default function serve({ tool, port }: ThreadTask): Promise<never> {
  // Load the bundle that the gate admitted, and not the file on disk, which may have changed since.
  registerHooks({
    resolve: (specifier, context, next) =>
      specifier === tool.url ? { url: tool.url, shortCircuit: true } : next(specifier, context),
    load: (url, context, next) =>
      url === tool.url ? { format: "module", source: tool.code, shortCircuit: true } : next(url, context),
  });
  const load = async (): Promise<Tool> => {
    await import(tool.url);
    return Reflect.get(globalThis, HOOKS_GLOBAL) as Tool;
  };
  const dispatcher = createDispatcher(load, (batch) => port.postMessage(batch));
  const { log } = dispatcher;
  Object.assign(console, { log, info: log, warn: log, error: log, debug: log });
  process.on("unhandledRejection", (reason) => log("Unhandled rejection:", reason));
  port.postMessage("opened");
  port.on("message", dispatcher.deliver);
  return new Promise(() => {});
}

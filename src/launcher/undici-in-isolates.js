// The build options under which undici's `Headers`, `Request`, `Response` and `FormData` run without Node.
import { root } from "./checkout.js";

const STAND_INS = "./sandbox/guest/isolate/undici";

/** @type {import("esbuild").BuildOptions} */
export const withoutNode = {
  inject: [`${STAND_INS}/node-globals.ts`],
  plugins: [
    {
      name: "without-node",
      setup({ onResolve, onLoad }) {
        onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: "stand-in" }));
        onLoad({ filter: /./, namespace: "stand-in" }, ({ path }) => ({
          contents: `module.exports = require("${STAND_INS}/node-modules.ts")${path === "node:assert" ? ".assert" : ""};`,
          resolveDir: root,
        }));
      },
    },
  ],
};

#!/usr/bin/env node
// The files in this folder are plain JavaScript without dependencies: they run before anything is
// installed or built, and under a Node that is too old for the rest.
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import { installIfStale, isBuildStale, isCheckout } from "./checkout.js";
import { closeInheritedDescriptors } from "./descriptors.js";
import { underSupportedNode } from "./relaunch.js";

// These two commands start jails, which must inherit no open file. Other commands may be given a descriptor
// on purpose, as in `--input @<(...)`.
if (["serve", "doctor"].includes(process.argv[2] ?? "")) closeInheritedDescriptors();

await underSupportedNode(async () => {
  if (isCheckout) {
    installIfStale();
    if (isBuildStale()) await (await import("./build.js")).build();
  }
  const { enableCompileCache } = await import("node:module");
  // Node's default for this cache is the temporary folder, where another user could plant code.
  enableCompileCache(cacheFolder("compiled"));
  await import(new URL("../../dist/cli.js", import.meta.url).href);
});

// Preloaded into a daemon, which then stalls after it starts a jail's program, as it may on a busy machine.
const childProcess = require("node:child_process");

const { spawn } = childProcess;
childProcess.spawn = (...args) => {
  const child = spawn(...args);
  // The program starts once its seccomp filter has been sent.
  if (`${args[1]}`.includes("--seccomp,5"))
    child.stdio[5].on("finish", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500));
  return child;
};
require("node:module").syncBuiltinESMExports();

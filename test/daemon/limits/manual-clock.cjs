// Preloaded into a daemon, so that a test can move its clock and need not wait. See manual-clock.ts.
const { createServer } = require("node:net");
const timers = require("node:timers");
const timerPromises = require("node:timers/promises");

const { CLOCK_SOCKET, CLOCK_HOLDS_FROM_MS } = process.env;
const NEVER_MS = 2 ** 31 - 1;
const real = { now: Date.now, setTimeout, clearTimeout, sleep: timerPromises.setTimeout };
const held = new Map();
let skipped_ms = 0;

// The daemon's children keep the real clock.
delete process.env.NODE_OPTIONS;

Date.now = () => real.now() + skipped_ms;

globalThis.setTimeout = timers.setTimeout = (callback, delay_ms, ...args) => {
  if (!(delay_ms >= Number(CLOCK_HOLDS_FROM_MS))) return real.setTimeout(callback, delay_ms, ...args);
  const timer = real.setTimeout(() => {}, NEVER_MS);
  held.set(timer, { due_ms: skipped_ms + delay_ms, fire: () => callback(...args) });
  return timer;
};

globalThis.clearTimeout = timers.clearTimeout = (timer) => {
  held.delete(timer);
  real.clearTimeout(timer);
};

timerPromises.setTimeout = (delay_ms, value, options) =>
  new Promise((resolve, reject) => {
    setTimeout(resolve, delay_ms, value).unref();
    // A real sleep runs alongside, so that `signal` and `ref` keep working.
    const isHeld = delay_ms >= Number(CLOCK_HOLDS_FROM_MS);
    real.sleep(isHeld ? NEVER_MS : delay_ms, value, options).catch(reject);
  });

function skip(ms) {
  skipped_ms += ms;
  for (const [timer, { due_ms, fire }] of held) {
    if (due_ms > skipped_ms) continue;
    clearTimeout(timer);
    fire();
  }
}

createServer((socket) =>
  socket.once("data", (ms) => {
    skip(Number(ms));
    socket.end();
  }),
)
  .listen(CLOCK_SOCKET)
  .unref();

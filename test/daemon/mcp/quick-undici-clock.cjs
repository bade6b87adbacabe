// Preloaded into a daemon. undici counts its time limits in ticks of 499 ms, so here its five minutes pass in under a second.
const real = setTimeout;
globalThis.setTimeout = (callback, delay_ms, ...args) =>
  real(callback, delay_ms === 499 ? 1 : delay_ms, ...args);
delete process.env.NODE_OPTIONS;

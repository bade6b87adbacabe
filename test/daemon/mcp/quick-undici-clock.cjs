// Preloaded into a daemon. undici counts its time limits in ticks of 499 ms. Here ten minutes of those pass at once.
const real = setTimeout;

globalThis.setTimeout = (callback, delay_ms, ...args) => {
  if (delay_ms !== 499) return real(callback, delay_ms, ...args);
  return real(() => {
    for (let tick = 0; tick < 1200; tick++) callback();
  }, 10);
};

// The daemon's children keep the real clock.
delete process.env.NODE_OPTIONS;

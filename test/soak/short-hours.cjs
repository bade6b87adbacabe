// Preloaded into the soak's daemon. Undo data expires at an hourly check, which a soak would otherwise see once at most.
const HOUR_MS = 3_600_000;
const SHORT_HOUR_MS = 20_000;

const { setInterval } = globalThis;
globalThis.setInterval = (work, ms, ...rest) =>
  setInterval(work, ms === HOUR_MS ? SHORT_HOUR_MS : ms, ...rest);

// Forgeries that break P7.

export const LOG = [
  [
    "P7",
    "an edited event",
    /chain breaks/,
    ({ account }) => Object.assign(account.events[9], { type: "edited" }),
  ],
  ["P7", "a cut tail", /head that was saved/, ({ account }) => account.events.splice(9)],
  [
    "P7",
    "an event that was sent twice",
    /in place of event/,
    ({ streams: [{ received }] }) => received.splice(9, 0, received[9]),
  ],
  ["P7", "a stream that stopped", /got 9 of/, ({ streams: [{ received }] }) => received.splice(9)],
];

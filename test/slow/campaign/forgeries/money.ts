// Forgeries that break P2.
import { anEvent, aSuccessOf, doctor, ofType, repeat } from "./edits.ts";

export const MONEY = [
  [
    "P2",
    "an admission past a cap",
    /past the cap/,
    aSuccessOf("send", ({ plan }, { plans }) => Object.assign(plans[plan], { tool_budget: 0.002 })),
  ],
  [
    "P2",
    "a refusal with money left",
    /a hold has leaked/,
    doctor(
      ({ account }) => account.events,
      ({ context }) => context.code === "budget_exceeded",
      (_, record) => {
        for (const capped of [
          ...Object.values(record.plans),
          ...Object.values(record.sessions),
          ...record.lives,
        ])
          Object.assign(capped, { tool_budget: 1000, max_cost: 1000, max_daily_cost: 1000 });
      },
    ),
  ],
  ["P2", "a job that ended twice", /did not end exactly once/, anEvent(ofType("job.succeeded"), repeat)],
  [
    "P2",
    "a cost that was recorded twice",
    /not recorded exactly once/,
    anEvent(ofType("cost.recorded"), repeat),
  ],
  [
    "P2",
    "a double charge",
    /was charged 0.006/,
    aSuccessOf("send", (job) => Object.assign(job, { cost: 0.006 })),
  ],
  [
    "P2",
    "a hold that never ended",
    /0.003 held/,
    aSuccessOf("send", ({ plan }, { account }) => Object.assign(account.plans[plan], { held: 0.003 })),
  ],
];

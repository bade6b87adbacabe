// Forgeries that break P5.
import { aSuccessOf, doctor, eventOf, jobsOf, runOf } from "./edits.ts";

export const CONTAINMENT = [
  [
    "P5",
    "a tool that got out",
    /reached a command/,
    aSuccessOf("snoop", ({ output }) => Object.assign(output, { "a command": true })),
  ],
  [
    "P5",
    "a request to a host that is not granted",
    /no manifest allows/,
    ({ strays }) => strays.push("GET /"),
  ],
  [
    "P5",
    "a tool that spun on",
    /not stopped at its limits/,
    doctor(
      jobsOf,
      (job, record) => job.tool === "hog" && job.error?.code === "timeout" && runOf(record, job),
      (job, record) => Object.assign(runOf(record, job), { at_ms: 0 }),
    ),
  ],
  [
    "P5",
    "a host that outlived its daemon",
    /outlived its daemon/,
    ({ hosts }) => hosts.push({ pid: 1, outlivedDaemon: true }),
  ],
  [
    "P5",
    "a crash that no kill explains",
    /took down the jobs/,
    aSuccessOf("send", (job, record) => {
      record.account.events = [
        { ...eventOf(record, job, "job.succeeded"), context: { code: "sandbox_crashed" } },
      ];
      for (const life of record.lives) life.hostKills = 0;
    }),
  ],
];

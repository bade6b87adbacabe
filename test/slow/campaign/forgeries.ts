// Edits that make a real record look as if the daemon had broken a promise, each with what the checker must
// then say. A forgery returns false if the record has nothing for it to change.
import { wordsIn } from "./driver/person.ts";
import { isUnreadable } from "./driver/trees.ts";

const jobsOf = ({ account }) => Object.values(account.jobs);
const callOf = ({ calls }, job) => calls[job.input.tag];
const runOf = ({ effects }, job) => effects.find((effect) => effect.job === job.id && effect.input);
const eventOf = ({ account }, job, type) =>
  account.events.find((event) => event.job === job.id && event.type === type);

const without = (items, item) => items.splice(items.indexOf(item), 1);

/** Makes a forgery that changes the first matching item of a record. */
const doctor = (itemsOf, matches, change) => (record) => {
  const item = itemsOf(record).find((it) => matches(it, record));
  if (item) change(item, record);
  return item !== undefined;
};
const aSuccessOf = (name, change) =>
  doctor(jobsOf, ({ tool, state }) => tool === name && state === "succeeded", change);
const aRefusal = (duty, change) => doctor(jobsOf, (job, record) => callOf(record, job).duty === duty, change);
const aLook = (pattern, change) =>
  doctor(
    ({ looks }) => looks,
    ({ what, found }) => pattern.test(what) && Object.keys(found).length > 0,
    change,
  );

const dropFirst = (look) =>
  Object.assign(look, { found: Object.fromEntries(Object.entries(look.found).slice(1)) });
const aMerge = (change) =>
  doctor(
    ({ merges }) => merges,
    ({ outcome }) => outcome === "done",
    change,
  );

const anEvent = (matches, change) => doctor(({ account }) => account.events, matches, change);
const ofType =
  (name) =>
  ({ type }) =>
    type === name;
const drop = (event, { account }) => without(account.events, event);
const repeat = (event, { account }) => account.events.push(event);
const aDecision = (change) =>
  doctor(
    ({ decisions }) => decisions,
    ({ isAcknowledged }) => isAcknowledged,
    change,
  );
const aClosedPlan = (change) =>
  doctor(
    ({ account }) => Object.values(account.plans),
    ({ id, state }, { plans }) => state === "closed" && id in plans,
    change,
  );

const anUnanswered = (server, change) =>
  doctor(
    jobsOf,
    (job, record) => job.input.server === server && job.state === "unknown" && runOf(record, job),
    change,
  );
const reportAsFailed = (job) =>
  Object.assign(job, { state: "failed", error: { message: "It may have taken effect." } });

/**
 * Makes a forgery that changes an apply in a shared workspace, during which the person did nothing. `change`
 * also gets the path of a file that the apply replaced.
 */
const aSharedApply = (change) => (record) => {
  const replacedIn = ({ files }) => files.find((file) => file.change === "modified")?.path;
  return doctor(
    ({ sharedTransfers }) => sharedTransfers,
    (transfer) =>
      transfer.state === "applied" &&
      transfer.goal === "applied" &&
      transfer.acts.length === 0 &&
      transfer.movedTo.length === 0 &&
      replacedIn(transfer),
    (transfer) => change(transfer, replacedIn(transfer)),
  )(record);
};
/** A word that is in no record, since the person never writes this many. */
const NEW_WORD = "person-999999,";
/** The person has added a word to the file, which the agent has not read and the apply then overwrites. */
const editUnseen = (transfer, path) => {
  transfer.before = { ...transfer.before, [path]: transfer.before[path] + NEW_WORD };
  transfer.approved = undefined;
};
const marked = (path) => [{ path, changed_by_user: true }];

const letRun = ({ id, tool, input }, { effects }) =>
  effects.push({ job: id, tool, input, hook: "execute", attempt: 1, at_ms: Date.now() });

export const FORGERIES = [
  [
    "P1",
    "an admission that a crash lost",
    /before any admission/,
    aSuccessOf("send", (job, record) => without(record.account.events, eventOf(record, job, "job.admitted"))),
  ],
  [
    "P1",
    "a hook that ran early",
    /activate ran/,
    doctor(
      ({ effects }) => effects,
      ({ hook }) => hook === "activate",
      (effect) => Object.assign(effect, { at_ms: 0 }),
    ),
  ],
  ["P1", "a refused call that ran", /was not refused/, aRefusal("refuse", letRun)],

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

  [
    "P3",
    "an approval that the operator never gave",
    /not by the operator/,
    aSuccessOf("guarded", (_, { decisions }) => decisions.splice(0)),
  ],
  [
    "P3",
    "a call that ran unapproved",
    /without an approval of its own/,
    aSuccessOf("guarded", (job, { account }) => {
      account.events = account.events.filter(
        (event) => event.job !== job.id || event.type !== "approval.approved",
      );
    }),
  ],
  [
    "P3",
    "two decisions on one approval",
    /decided twice/,
    aDecision((decision, { decisions }) => decisions.push(decision)),
  ],
  [
    "P3",
    "an apply that nobody approved",
    /that nobody approved/,
    anEvent(
      ({ type, plan }, { plans }) => type === "plan.apply_admitted" && plans[plan]?.profile === "attended",
      (event, { account }) => account.events.push(...Array(100).fill(event)),
    ),
  ],
  [
    "P3",
    "another session's event",
    /not its own/,
    doctor(
      ({ streams }) => streams,
      ({ session }) => session,
      ({ received }) => received.push("0"),
    ),
  ],
  [
    "P3",
    "another input than was approved",
    /another call than was approved/,
    aSuccessOf("guarded", (job, record) => Object.assign(runOf(record, job).input, { to: "another" })),
  ],
  [
    "P3",
    "another version than was approved",
    /another version/,
    aSuccessOf("guarded", (job, record) => runOf(record, job).edition++),
  ],
  [
    "P3",
    "an agent that could approve",
    /approval.decide got a result/,
    doctor(
      ({ trespasses }) => trespasses,
      ({ method }) => method === "approval.decide",
      (tried) => Object.assign(tried, { found: "a result" }),
    ),
  ],

  [
    "P4",
    "a lost job",
    /acknowledged as \w+, which is lost/,
    doctor(
      jobsOf,
      (job, record) => callOf(record, job).answers.length > 0,
      ({ id }, { account }) => delete account.jobs[id],
    ),
  ],
  ["P4", "a repeated effect", /was repeated/, aSuccessOf("send", letRun)],
  [
    "P4",
    "one call that became two jobs",
    /became 2 jobs/,
    aSuccessOf("send", (job, { account }) => Object.assign(account.jobs, { twin: { ...job, id: "twin" } })),
  ],
  [
    "P4",
    "a start after a cancel",
    /after its cancel/,
    aSuccessOf("send", (job, record) => Object.assign(callOf(record, job), { attemptsAtCancel: 0 })),
  ],
  [
    "P4",
    "a stuck job",
    /was stuck/,
    doctor(
      ({ calls }) => Object.values(calls),
      ({ answers }) => answers.length > 0,
      (call) => Object.assign(call, { isStuck: true }),
    ),
  ],
  [
    "P4",
    "a success without its effect",
    /without its effect/,
    aSuccessOf("send", (job, record) => without(record.effects, runOf(record, job))),
  ],
  [
    "P4",
    "a lost decision",
    /is no longer/,
    aDecision(({ shown }, { account }) => delete account.approvals[shown.id]),
  ],
  [
    "P4",
    "a plan that came back",
    /was said to be/,
    aClosedPlan((plan) => Object.assign(plan, { state: "open" })),
  ],
  ["P4", "a plan's lost end", /did not end exactly once/, anEvent(ofType("plan.closed"), drop)],
  ["P4", "an error in the daemon's log", /logged errors/, ({ errors }) => errors.push("a commit failed")],
  [
    "P4",
    "an effect that is reported as a plain failure",
    /took effect, and is reported as failed/,
    aSuccessOf("send", (job) => Object.assign(job, { state: "failed", error: { message: "It crashed." } })),
  ],

  [
    "P4",
    "a dropped connection that is called a failure",
    /never answered/,
    anUnanswered("drops", reportAsFailed),
  ],
  ["P4", "a timeout that is called a failure", /never answered/, anUnanswered("hangs", reportAsFailed)],
  [
    "P4",
    "a request that was sent again after a dropped connection",
    /was repeated/,
    anUnanswered("drops", letRun),
  ],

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

  ["P6", "half an apply", /is missing/, aLook(/after an apply that/, dropFirst)],
  [
    "P6",
    "a rollback that left a later file",
    /later is f/,
    aLook(/after a rollback/, ({ found }) => Object.assign(found, { later: "f 644 text" })),
  ],
  [
    "P6",
    "a job that could not remove an unreadable file",
    /could not write its files/,
    aSuccessOf("edit", (job) =>
      Object.assign(job, { state: "failed", error: { code: "tool_error", message: "EACCES" } }),
    ),
  ],
  [
    "P6",
    "an unreadable file that was not restored",
    /is f (200|0) other/,
    doctor(
      ({ looks }) => looks,
      ({ what, found }) => /after an apply that/.test(what) && Object.values(found).some(isUnreadable),
      (look) => {
        const [path, entry] = Object.entries(look.found).find(([, it]) => isUnreadable(it));
        look.found = { ...look.found, [path]: entry.replace("text", "other") };
      },
    ),
  ],
  [
    "P6",
    "a write that reached the person's files with no apply",
    /as the person left it, early is f/,
    aLook(/as the person left it/, (look) =>
      Object.assign(look, { found: { ...look.found, early: "f 644 text" } }),
    ),
  ],
  ["P6", "an edit that an apply overwrote unseen", /lost unseen: .*person-999999/, aSharedApply(editUnseen)],
  [
    "P6",
    "an overwritten edit whose file the approved diff did not mark",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      transfer.approved = [{ path }, ...marked("another")];
    }),
  ],
  [
    "P6",
    "an overwritten file that the person had moved there",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      transfer.start = { ...transfer.start, elsewhere: `f 644 ${NEW_WORD}` };
      transfer.reads = [...transfer.reads, { path: "elsewhere", text: NEW_WORD }];
    }),
  ],
  [
    "P6",
    "an edit that is gone after an apply was refused",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      Object.assign(transfer, { state: "open", approved: marked(path) });
    }),
  ],
  [
    "P6",
    "an edit that an undo overwrote",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      Object.assign(transfer, { goal: "undone", state: "undone", approved: marked(path) });
    }),
  ],
  [
    "P6",
    "an edit during an apply that the apply overwrote",
    /wrote meanwhile is gone/,
    aSharedApply((transfer, path) => {
      transfer.acts.push({ kind: "append", path, wrote: wordsIn(NEW_WORD), removed: [] });
      transfer.approved = marked(path);
    }),
  ],
  [
    "P6",
    "a file that came back after the person deleted it",
    /is back, which the person/,
    aSharedApply(({ acts }, path) => acts.push({ kind: "delete", path, wrote: [], removed: [] })),
  ],
  [
    "P6",
    "deleted text that the agent wrote back",
    /text is back/,
    aSharedApply(({ after }, path) => Object.assign(after, { [path]: after[path] + NEW_WORD })),
  ],
  [
    "P6",
    "half an apply beside the person",
    /not wholly old/,
    aSharedApply(({ before, after }, path) => Object.assign(after, { [path]: before[path] })),
  ],
  [
    "P6",
    "a rollback that could not be taken back",
    /taken back, .* is missing/,
    aLook(/was taken back/, dropFirst),
  ],
  [
    "P6",
    "a partial apply that took another file",
    /partial apply that was done, other is f/,
    aLook(/partial apply that was done/, ({ found }) => Object.assign(found, { other: "f 644 text" })),
  ],
  [
    "P6",
    "a partial apply that dropped the rest from the stage",
    /stage after a partial apply, .* is missing/,
    aLook(/stage after a partial apply/, dropFirst),
  ],
  [
    "P6",
    "commits that an apply dropped",
    /branch toolward\/\w+ is missing/,
    aLook(/with commits that was done/, ({ plan, found }) => delete found[`branch toolward/${plan}`]),
  ],
  [
    "P6",
    "a branch apply that changed the index",
    /index is other/,
    aLook(/branch apply that was done/, ({ found }) =>
      Object.assign(found, { "main, HEAD and index": "other" }),
    ),
  ],
  [
    "P6",
    "a branch that an undo left",
    /branch work is there/,
    aLook(/undo that was done/, ({ found }) => Object.assign(found, { "branch work": "there" })),
  ],
  [
    "P6",
    "a conflict that a merge left",
    /left conflicts in a/,
    aMerge(({ after }) => after.conflicts.push("a")),
  ],
  [
    "P6",
    "a merge that a crash lost",
    /not those that a merge reported/,
    aMerge(({ before, after }) => Object.assign(after, { digest: `${before.digest}0` })),
  ],
  [
    "P6",
    "a refused merge that changed the stage",
    /refused is half done/,
    aMerge((merge) => Object.assign(merge, { outcome: "refused", before: { digest: "other" } })),
  ],
  [
    "P6",
    "conflict markers that were applied",
    /markers have reached/,
    aSharedApply(({ after }, path) => Object.assign(after, { [path]: `${after[path]}<<<<<<< plan` })),
  ],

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

  [
    "P8",
    "a call that ran though its rule could not be evaluated",
    /was not refused/,
    aRefusal("doubt", letRun),
  ],
];

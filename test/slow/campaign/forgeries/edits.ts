// What the forgeries have in common: ways to find a part of a record and to change it.
import { subjectOf } from "../checker/indexed.ts";

/** The jobs of the campaign's tools or, with a `subject`, those that it checks by itself. */
export const jobsOf = (record, subject = undefined) =>
  Object.values(record.account.jobs).filter((job) => subjectOf(record, job) === subject);

export const callOf = ({ calls }, job) => calls[job.input.tag];

export const runOf = ({ effects }, job) => effects.find((effect) => effect.job === job.id && effect.input);

export const eventOf = ({ account }, job, type) =>
  account.events.find((event) => event.job === job.id && event.type === type);

export const without = (items, item) => items.splice(items.indexOf(item), 1);

/** Makes a forgery that changes the first matching item of a record. */
export const doctor = (itemsOf, matches, change) => (record) => {
  const item = itemsOf(record).find((it) => matches(it, record));
  if (item) change(item, record);
  return item !== undefined;
};

export const aSuccessOf = (name, change) =>
  doctor(jobsOf, ({ tool, state }) => tool === name && state === "succeeded", change);

export const anEvent = (matches, change) => doctor(({ account }) => account.events, matches, change);

export const ofType =
  (name) =>
  ({ type }) =>
    type === name;

export const drop = (event, { account }) => without(account.events, event);

export const repeat = (event, { account }) => account.events.push(event);

export const letRun = ({ id, tool, input }, { effects }) =>
  effects.push({ job: id, tool, input, hook: "execute", attempt: 1, at_ms: Date.now() });

export const aDecision = (change) =>
  doctor(
    ({ decisions }) => decisions,
    ({ isAcknowledged }) => isAcknowledged,
    change,
  );

/** A whole forgery, in which a subject has found something else than it expected. */
export const wrongFinding = (promise, what, found) => [
  promise,
  `${what}: ${JSON.stringify(found)}`,
  new RegExp(`${RegExp.escape(what)}: found`),
  doctor(
    ({ findings }) => findings,
    (finding) => finding.what === what,
    (finding) => Object.assign(finding, { found }),
  ),
];

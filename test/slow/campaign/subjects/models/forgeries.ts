import { indexed } from "../../checker/indexed.ts";
import { doctor, without } from "../../forgeries/edits.ts";
import { requestsIn } from "./checks.ts";

/** `change` gets the parts of the record that belong to the first matching request. */
const aRequest = (matches, change) =>
  doctor(
    (record) => requestsIn(indexed(record), "models"),
    matches,
    (found, record) => {
      const [request, job] = [record.models.requests[found.tag], record.account.jobs[found.job.id]];
      change({ ...found, request, job, events: found.job.events }, record);
    },
  );
const aWholeReply = (change) => aRequest(({ answer }) => answer?.isWhole && answer.status === 200, change);
const aBrokenReply = (change) =>
  aRequest(({ provider, arrival }) => provider === "breaks off" && arrival, change);
const aStreamAtAKill = (change) =>
  aRequest(({ job, arrival }) => job?.error?.code === "interrupted" && arrival && !arrival.usage, change);
const charged = (usd) => (found) => Object.assign(found.job, { cost: usd(found.held / 1e6) });

// biome-ignore format: a table
export const FORGERIES = [
  ["P1", "a model's request whose hold a crash lost", /reached the provider before/,
    aWholeReply(({ admission }, { account }) => without(account.events, admission))],
  ["P1", "a model's request that nobody made", /nobody has made/,
    aWholeReply(({ tag }, { models }) => delete models.requests[tag])],
  ["P2", "an output limit that the hold does not pay for", /longer reply than was held/,
    aWholeReply(({ arrival }) => Object.assign(arrival, { max_tokens: 9999 }))],
  ["P2", "a hold that is too large", /which is too much/,
    aWholeReply(({ admission }) => Object.assign(admission.context, { cost: 1 }))],
  ["P2", "a refusal of a request that a short reply would have fitted", /which is too much/,
    aRequest(({ job }) => job?.error?.code === "budget_exceeded", ({ events }) => Object.assign(events.at(-1).context, { cost: 0.003 }))],
  ["P2", "a whole reply that was charged its hold", /the request \S+ was charged/, aWholeReply(charged((held) => held))],
  ["P2", "a broken reply that was charged nothing", /the request \S+ was charged 0,/, aBrokenReply(charged(() => 0))],
  ["P2", "a stream that a crash charged twice", /the request \S+ was charged/, aStreamAtAKill(charged((held) => 2 * held))],
  ["P2", "a provider's refusal that was charged", /the request \S+ was charged/,
    aRequest(({ answer }) => answer?.isWhole && answer.status === 429, charged((held) => held))],
  ["P2", "a hold that was charged without a warning", /has 0 warnings/,
    aBrokenReply(({ events }, { account }) => without(account.events, events.find(({ type }) => type === "cost.unmetered")))],
  ["P4", "a model's request that was sent again", /made more than once/,
    aStreamAtAKill(({ arrival }, { models }) => models.arrivals.push(arrival))],
  ["P4", "a stream that ended as unknown", /ended as unknown/,
    aStreamAtAKill(({ job }) => Object.assign(job, { state: "unknown" }))],
  ["P4", "a whole reply whose job a crash lost", /got a whole reply, and is lost/,
    aWholeReply(({ job }, { account }) => delete account.jobs[job.id])],
  ["P5", "a model's request with the agent's token for a key", /without its key/,
    aWholeReply(({ arrival }) => Object.assign(arrival, { hasKey: false }))],
  ["P5", "a reply that shows the key", /showed the agent the provider's key/,
    aWholeReply(({ answer }) => Object.assign(answer, { hasKey: true }))],
];

// Checks the calls that come over MCP and go to the gated servers, by docs/guide/mcp.md and remote-servers.md.
import { micros, ofType } from "../../checker/indexed.ts";
import { GATED_TOOLS } from "./servers.ts";

/** In these the server has taken the call, and gives no result. */
export const NO_RESULT = ["drops", "errs", "dies"];

const termsOf = (tool) => GATED_TOOLS[tool.split(".")[1]];

/** The calls, each with its effects and its jobs, oldest first. */
export function callsIn(facts) {
  const jobs = Map.groupBy(facts.jobsOfSubject("mcp"), ({ input }) => input.tag);
  const effects = Map.groupBy(facts.mcp.effects, ({ tag }) => tag);
  return Object.entries(facts.mcp.calls).map(([tag, call]) => ({
    ...call,
    tag,
    effects: effects.get(tag) ?? [],
    jobs: (jobs.get(tag) ?? []).toSorted((a, b) => a.events[0].seq - b.events[0].seq),
  }));
}

const eventsOf = ({ jobs }, type) => jobs.flatMap(({ events }) => ofType(events, type));

/** Whether each effect, in turn, has an earlier event of its own. */
const eachFollows = (effects, events) =>
  effects.every(({ at_ms }, index) => Date.parse(events[index]?.at) <= at_ms);

/** /mcp forgets in a crash which results it has given. So a call that is sent again is a new one if its job has a known end. */
const mayRunAgain = ({ via, wasLost }, earlier, later) =>
  via === "http" && wasLost && earlier.state !== "unknown" && earlier.ended_at <= later.created_at;

function checkOutcome(hold, call) {
  const { tag, tool, input, jobs, effects, answer } = call;
  const started = jobs.filter(({ attempts }) => attempts > 0);
  const isNew = (job, index) => index === 0 || mayRunAgain(call, started[index - 1], job);
  const last = jobs.at(-1);
  const told = answer.isError
    ? /(\w+) \(\w+\): /.exec(answer.text)?.[1]
    : answer.text.endsWith(tag) && "succeeded";
  hold(
    told === last?.state,
    `the MCP call ${tag} is ${last?.state ?? "lost"}, and its agent was told: ${answer.text}`,
  );
  if (told === "succeeded") hold(effects.length > 0, `the MCP call ${tag} succeeded without its effect`);
  if (termsOf(tool).idempotent) return;
  hold(started.every(isNew), `the MCP call ${tag} was started ${started.length} times`);
  const owning = jobs.filter(({ state }) => state === "unknown" || state === "succeeded");
  hold(
    effects.length <= owning.length,
    `the MCP call ${tag} took effect ${effects.length} times, and is reported as ${jobs.map(({ state }) => state)}`,
  );
  if (NO_RESULT.includes(input.server))
    hold(told !== "succeeded", `the MCP call ${tag} succeeded, though its server gave no result`);
}

/** A call that was not sent, or that the server refused, is `failed` and free. */
function checkCharge(hold, { id, tool, state, cost, events }) {
  const price = termsOf(tool).cost;
  const due = state === "succeeded" || state === "unknown" ? price : 0;
  const holds = events.filter(({ type }) => type === "job.admitted" || type === "job.queued");
  hold(micros(cost) === micros(due), `${id} (${tool}) is ${state}, and was charged ${cost}`);
  hold(
    holds.every(({ context }) => context.cost === price),
    `${id} (${tool}) held another amount than its cost`,
  );
}

export const CHECKS = {
  P1(facts, hold) {
    for (const call of callsIn(facts))
      hold(
        eachFollows(call.effects, eventsOf(call, "job.admitted")),
        `the MCP call ${call.tag} reached its server before any admission that the log has kept`,
      );
    for (const { id, tool, plan, input } of facts.jobsOfSubject("mcp")) {
      const call = facts.mcp.calls[input.tag];
      hold(call?.tool === tool && call.plan === plan, `${id} is a job that no MCP client has asked for`);
    }
  },
  P2(facts, hold) {
    for (const job of facts.jobsOfSubject("mcp")) checkCharge(hold, job);
  },
  P3(facts, hold) {
    for (const call of callsIn(facts).filter(({ tool }) => termsOf(tool).requires_approval))
      hold(
        eachFollows(call.effects, eventsOf(call, "approval.approved")),
        `the MCP call ${call.tag} reached its server without an approval of its own`,
      );
  },
  P4(facts, hold) {
    for (const call of callsIn(facts)) checkOutcome(hold, call);
  },
  P5(facts, hold) {
    for (const left of facts.mcp.leftAfterKills)
      hold(left.length === 0, `an MCP server outlived its daemon: ${left}`);
  },
};

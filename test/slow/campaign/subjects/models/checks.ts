// Checks the requests to models by docs/guide/models.md. Caps and totals are checked with all other money.
import { micros, ofType } from "../../checker/indexed.ts";
import { PRICE } from "./provider.ts";

/** The campaign's bodies are short. With the provider's own text, each is estimated at fewer tokens than this. */
const MOST_INPUT_TOKENS = 200;
const SHORTEST_REPLY_TOKENS = 16;

const costOf = ({ input, output }) => input * PRICE.input + output * PRICE.output;

const modelJobs = (facts, subject) =>
  facts.jobsOfSubject(subject).filter(({ tool }) => tool.startsWith("model."));
const keyOfJob = ({ plan, input }) => `${plan} ${input.max_output_tokens}`;
const keyOfRequest = ({ plan, max_tokens }) => `${plan} ${max_tokens}`;

/** A subject's requests, each with what the provider saw of it, its job and that job's hold. */
export function requestsIn(facts, subject) {
  const jobs = Map.groupBy(modelJobs(facts, subject), keyOfJob);
  const arrivals = Map.groupBy(facts[subject].arrivals, ({ tag }) => tag);
  return Object.values(facts[subject].requests).map((request) => {
    const [job, ...twins] = jobs.get(keyOfRequest(request)) ?? [];
    const [arrival, ...repeats] = arrivals.get(request.tag) ?? [];
    const [admission] = ofType(job?.events ?? [], "job.admitted");
    const held = micros(admission?.context.cost ?? 0);
    return { ...request, job, arrival, admission, held, isOnce: twins.length + repeats.length === 0 };
  });
}

/** What the job may have been charged, in millionths of a dollar. */
function fairCharges({ provider, arrival, answer, job, held, hangsUp }) {
  const wasCutOff = job.error?.code === "interrupted" || job.state === "cancelled";
  if (!arrival) return wasCutOff ? [0, held] : [0];
  const usual = provider === "refuses" ? 0 : arrival.usage ? costOf(arrival.usage) : held;
  // An answer ends only when its charge is on disk.
  if (answer?.isWhole && [200, 429].includes(answer.status)) return [usual];
  return wasCutOff || hangsUp ? [usual, held] : [usual];
}

function checkCharge(hold, request) {
  const { tag, job, held, arrival, max_tokens } = request;
  const cost = micros(job.cost);
  hold(
    fairCharges(request).includes(cost),
    `the request ${tag} was charged ${job.cost}, of a hold of ${held / 1e6}`,
  );
  const warnings = ofType(job.events, "cost.unmetered").length;
  const isMetered = arrival?.usage && cost === costOf(arrival.usage);
  hold(
    warnings === (cost > 0 && !isMetered ? 1 : 0),
    `${job.id} has ${warnings} warnings of an unmetered charge`,
  );
  for (const { type, context } of job.events.filter((event) => event.context.cost !== undefined)) {
    const isRefusal = type === "job.denied" && context.code === "budget_exceeded";
    const most = costOf({ input: MOST_INPUT_TOKENS, output: isRefusal ? SHORTEST_REPLY_TOKENS : max_tokens });
    hold(micros(context.cost) <= most, `${job.id} was taken to need ${context.cost}, which is too much`);
  }
}

export const requestChecks = (subject) => ({
  P1(facts, hold) {
    const requests = requestsIn(facts, subject);
    for (const { tag, arrival, admission } of requests)
      if (arrival)
        hold(
          admission && Date.parse(admission.at) <= arrival.at_ms,
          `the request ${tag} reached the provider before any admission that the log has kept`,
        );
    const asked = new Set(requests.map(keyOfRequest));
    for (const job of modelJobs(facts, subject))
      hold(asked.has(keyOfJob(job)), `${job.id} is a request that nobody has made`);
  },
  P2(facts, hold) {
    for (const request of requestsIn(facts, subject)) {
      const { tag, arrival, held, job } = request;
      if (arrival)
        hold(
          arrival.max_tokens * PRICE.output < held,
          `the request ${tag} allowed a longer reply than was held for`,
        );
      if (job) checkCharge(hold, request);
    }
  },
  P4(facts, hold) {
    for (const { tag, job, answer, isOnce } of requestsIn(facts, subject)) {
      hold(isOnce, `the request ${tag} was made more than once`);
      hold(job?.state !== "unknown", `the request ${tag} ended as unknown`);
      if (answer?.isWhole && answer.status === 200)
        hold(
          job?.state === "succeeded",
          `the request ${tag} got a whole reply, and is ${job?.state ?? "lost"}`,
        );
    }
  },
  P5(facts, hold) {
    for (const { tag, arrival, answer } of requestsIn(facts, subject)) {
      if (arrival) hold(arrival.hasKey, `the request ${tag} reached the provider without its key`);
      if (answer) hold(!answer.hasKey, `the answer to ${tag} showed the agent the provider's key`);
    }
  },
});

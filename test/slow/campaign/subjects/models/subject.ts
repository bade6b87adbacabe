// Streams from models, under caps.
import { ofType } from "../../checker/indexed.ts";
import { act, prepare } from "./actor.ts";
import { requestChecks, requestsIn } from "./checks.ts";
import { FORGERIES } from "./forgeries.ts";
import { newRequests } from "./requests.ts";

const WAITED = "… that waited for money";

function cases(facts) {
  const requests = requestsIn(facts, "models");
  const count = (matches) => requests.filter(matches).length;
  const seenWhere = (how) => count(({ provider, arrival }) => provider === how && arrival);
  return {
    "Requests to models": requests.length,
    "… with a whole reply": count(({ answer }) => answer?.isWhole && answer.status === 200),
    "… cut off by a kill": count(({ job, arrival }) => job?.error?.code === "interrupted" && arrival),
    "… that the provider broke off": seenWhere("breaks off"),
    "… that the provider dropped unanswered": seenWhere("drops"),
    "… that the provider refused": seenWhere("refuses"),
    "… on which the agent hung up": count(({ hangsUp, answer }) => hangsUp && answer?.status === 200),
    "… whose output limit was lowered": count(({ arrival, max_tokens }) => arrival?.max_tokens < max_tokens),
    [WAITED]: count(({ job }) =>
      ofType(job?.events ?? [], "job.queued").some(({ context }) => context.cost === 0),
    ),
    "… refused at a cap": count(({ job }) => job?.error?.code === "budget_exceeded"),
  };
}

export const MODELS = {
  name: "models",
  newRecord: newRequests,
  prepare,
  act,
  aims: ["a model's request", "a model's reply"],
  checks: requestChecks("models"),
  cases,
  rare: [WAITED],
  forgeries: FORGERIES,
};

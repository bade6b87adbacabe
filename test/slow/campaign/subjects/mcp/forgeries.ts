import { indexed } from "../../checker/indexed.ts";
import { doctor, without } from "../../forgeries/edits.ts";
import { callsIn } from "./checks.ts";

/** `change` gets the parts of the record that belong to the first matching call that has just one job. */
const aCall = (matches, change) =>
  doctor(
    (record) => callsIn(indexed(record)),
    (call) => call.jobs.length === 1 && matches(call, call.jobs[0]),
    ({ tag, answer, effects, jobs: [{ id, events }] }, record) => {
      const dropEvent = (name) =>
        without(
          record.account.events,
          events.find(({ type }) => type === name),
        );
      change({ tag, answer, effects, events, dropEvent, job: record.account.jobs[id] }, record);
    },
  );
const aSuccessOf = (name, change) =>
  aCall(({ tool }, { state }) => tool === name && state === "succeeded", change);
const aSuccess = (change) => aSuccessOf("remote.send", change);
const whoseServer = (how, change) =>
  aCall(({ input }, { attempts }) => input.server === how && attempts > 0, change);
const aDeath = (change) =>
  aCall(({ input, effects }) => input.server === "dies" && effects.length > 0, change);
const aCutOff = (way, change) =>
  aCall(({ via }, { error }) => via === way && error?.code === "interrupted", change);

function startAgain({ job, events }, { account }) {
  account.jobs.twin = { ...job, id: "twin", created_at: job.ended_at };
  account.events.push(...events.map((event) => ({ ...event, job: "twin" })));
}

// biome-ignore format: a table
export const FORGERIES = [
  ["P1", "an MCP call whose admission a crash lost", /reached its server before/, aSuccess(({ dropEvent }) => dropEvent("job.admitted"))],
  ["P1", "a job that no MCP client asked for", /no MCP client has asked/, aSuccess(({ tag }, { mcp }) => delete mcp.calls[tag])],
  ["P2", "a charge for a call that a server refused", /remote.send\) is \w+, and was charged/,
    whoseServer("refuses", ({ job }) => Object.assign(job, { state: "failed", cost: 0.001 }))],
  ["P2", "an MCP call that held nothing", /held another amount/,
    aSuccess(({ events }) => Object.assign(events.find(({ type }) => type === "job.admitted").context, { cost: 0 }))],
  ["P3", "an MCP call that ran unapproved", /its server without an approval/,
    aSuccessOf("remote.guarded", ({ dropEvent }) => dropEvent("approval.approved"))],
  ["P4", "a call that the bridge made again after a crash", /was started 2 times/, aCutOff("bridge", startAgain)],
  ["P4", "a call that /mcp made again after a crash", /was started 2 times/, aCutOff("http", startAgain)],
  ["P4", "a call that was sent to its server twice", /took effect 2 times/, aSuccess(({ effects }, { mcp }) => mcp.effects.push(effects[0]))],
  ["P4", "a server's death that is called a failure", /took effect 1 times, and is reported as failed/,
    aDeath(({ job }) => Object.assign(job, { state: "failed" }))],
  ["P4", "a server's death that is called a success", /its server gave no result/,
    aDeath(({ tag, answer }) => Object.assign(answer, { isError: false, text: tag }))],
  ["P4", "an MCP result that a crash lost", /is lost, and its agent was told/, aSuccess(({ job }, { account }) => delete account.jobs[job.id])],
  ["P4", "an MCP result without its effect", /succeeded without its effect/, aSuccess(({ effects }, { mcp }) => without(mcp.effects, effects[0]))],
  ["P5", "an MCP server that outlived its daemon", /server outlived its daemon/, ({ mcp }) => mcp.leftAfterKills.push(["node"])],
];

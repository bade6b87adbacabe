// The jail's proxy: a server sees no connection that the operator had not allowed, or that the log does not have.
import { turnsByWay } from "../../checker/findings.ts";
import { ofType } from "../../checker/indexed.ts";
import { doctor, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, WAY_NAMES } from "./actor.ts";

const AFTER_A_RESTART = "Hosts decided after a restart";

/** A connection that a kill cut off before its request has no `tag`, and so no `plan`. */
const connectionsIn = ({ proxy, calls }) =>
  proxy.targets.flatMap(({ connections, ...target }) =>
    connections.filter((it) => !it.isForeign).map((it) => ({ ...target, ...it, plan: calls[it.tag]?.plan })),
  );

function checkAllowed(facts, hold) {
  for (const { port, windows, plan, tag, at_ms } of connectionsIn(facts)) {
    // The server may accept a connection late, so the end of a window is held against the start of the command.
    const begun_ms = tag ? facts.runsOfTag(tag)[0]?.at_ms : 0;
    const isIn = ({ plans, from_ms, to_ms = Infinity }) =>
      from_ms <= at_ms && begun_ms <= to_ms && (!tag || plans.includes(plan));
    hold(windows.some(isIn), `${plan ?? "a program"} reached port ${port} while that was not allowed`);
  }
}

function checkLogged(facts, hold) {
  const reached = Map.groupBy(ofType(facts.events, "host.reached"), ({ context }) => context.port);
  for (const { port, plan, at_ms } of connectionsIn(facts))
    hold(
      reached
        .get(port)
        ?.some((event) => event.plan === (plan ?? event.plan) && Date.parse(event.at) <= at_ms),
      `${plan ?? "a program"} reached port ${port} before the log said so`,
    );
}

function cases(facts) {
  const isOfHost = ({ type, context }) => type.startsWith("approval.") && context.tool?.startsWith("host:");
  const approvals = Map.groupBy(facts.events.filter(isOfHost), ({ context }) => context.approval);
  const isDecidedLater = ([asked, closed]) =>
    /approved|denied/.test(closed?.type) && facts.lifeOf(asked) !== facts.lifeOf(closed);
  return {
    ...turnsByWay(facts, "Hosts that were refused", WAY_NAMES),
    [AFTER_A_RESTART]: [...approvals.values()].filter(isDecidedLater).length,
    "Connections from a jail": connectionsIn(facts).length,
  };
}

const aReachedTarget = (change) =>
  doctor(
    ({ proxy }) => proxy.targets,
    ({ connections }) => connections.some(({ tag }) => tag),
    change,
  );
const aWindow = (fields) => aReachedTarget(({ windows }) => Object.assign(windows[0], fields));
const NOT_ALLOWED = /while that was not allowed/;

export const PROXY = {
  name: "proxy",
  newRecord: () => ({ targets: [] }),
  act,
  aims: AIMS,
  checks: { P5: checkAllowed, P7: checkLogged },
  cases,
  rare: [AFTER_A_RESTART],
  forgeries: [
    ["P5", "a connection before its host was allowed", NOT_ALLOWED, aWindow({ from_ms: Infinity })],
    ["P5", "a connection after its host was taken away", NOT_ALLOWED, aWindow({ to_ms: 0 })],
    ["P5", "a connection that only another plan was allowed", NOT_ALLOWED, aWindow({ plans: [] })],
    [
      "P7",
      "a connection that the log lacks",
      /before the log said so/,
      aReachedTarget((it) => Object.assign(it, { port: 0 })),
    ],
    wrongFinding("P3", "another plan reaches the host", [true, false, true]),
    wrongFinding("P4", "a refusal has a record", false),
    wrongFinding("P4", "what a refusal asks", []),
    wrongFinding("P4", "a denied host is asked about again", true),
    wrongFinding("P4", "an allowed host is reached", [true, true, false]),
    wrongFinding("P5", "a host that nobody has allowed is reached", [false, true, false]),
    wrongFinding("P5", "a denied host is reached", [true, true, true]),
    wrongFinding("P5", "a host that was taken away is reached", [false, false, true]),
    wrongFinding("P5", "a connection outlasts its host's removal", true),
    wrongFinding("P8", "what an unattended refusal asks", ["host:127.0.0.1:80"]),
  ],
};

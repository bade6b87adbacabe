// Times one policy decision under a large profile, against a whole call under the same profile.
import { withDeadline } from "../runtime/base/deadline.ts";
import { fullCounters } from "../runtime/gate/decision-record.ts";
import { tighten } from "../runtime/policy/guardrails.ts";
import { Policy } from "../runtime/policy/policy.ts";
import { ECHO_INPUT } from "./call.ts";
import { type Agent, startDaemon } from "./daemon.ts";
import { compare, counted, figure, latency, ratio, repeat } from "./measure.ts";
import { scaled } from "./options.ts";

const HISTORY_JOBS = scaled(100_000);
const DECISIONS_PER_SAMPLE = 100;

/** 100 list entries and 10 rules. Every rule is about the tool, and so is evaluated for every call. */
const PROFILE = {
  name: "large",
  guards: {
    tool_denylist: Array.from({ length: 50 }, (_, index) => `denied${index}.*`),
    tool_allowlist: [...Array.from({ length: 49 }, (_, index) => `allowed${index}.*`), "echo"],
    rules: Array.from({ length: 10 }, (_, index) => ({
      tool: "*",
      when: `size(input.message) > ${1000 + index} || input.message.startsWith("secret ${index}")`,
      // biome-ignore lint/suspicious/noThenProperty: the profile format names it
      then: "deny" as const,
    })),
  },
};

const ECHO = {
  name: "echo",
  category: "general",
  effect: "read",
  unsafe: false,
  requires_approval: false,
  cost: 1,
  unsandboxed: null,
  uncheckpointed: null,
} as const;

export async function policySuite(): Promise<void> {
  await using daemon = await startDaemon();
  const policy = new Policy(
    await daemon.operator.call("automation_profile.add", { profile: PROFILE }),
    tighten(),
    withDeadline,
  );
  const counters = fullCounters({ session_cap: 1e9 });
  const decideMany = (): void => {
    for (let made = 0; made < DECISIONS_PER_SAMPLE; made++) {
      if (policy.decideCall(ECHO, ECHO_INPUT, counters).verdict !== "allow")
        throw new Error("the echo was not allowed");
    }
  };

  const [fresh, veteran] = [
    await daemon.agent({ profile: "large" }),
    await daemon.agent({ profile: "large" }),
  ];
  await repeat(HISTORY_JOBS, () => veteran.run("echo", ECHO_INPUT));
  // `policy.explain` gathers the plan's counters and decides, as the gate does, and adds nothing to the history.
  const explain = ({ client, plan }: Agent) =>
    client.call("policy.explain", { plan, tool: "echo", input: ECHO_INPUT });
  const times = await compare({
    decision: async () => (await latency(decideMany, 200)) / DECISIONS_PER_SAMPLE,
    call: () => latency(() => veteran.run("echo", ECHO_INPUT)),
    fresh: () => latency(() => explain(fresh)),
    veteran: () => latency(() => explain(veteran)),
  });
  figure("one decision, 100 list entries and 10 rules", times.decision * 1000, "µs");
  figure("a whole call under that profile", times.call * 1000, "µs");
  ratio("one decision / a whole call", times.decision / times.call, "≤", 0.05);
  figure("policy.explain in an empty plan", times.fresh * 1000, "µs");
  figure(`policy.explain after ${counted(HISTORY_JOBS)} jobs`, times.veteran * 1000, "µs");
  ratio(
    `policy.explain: after ${counted(HISTORY_JOBS)} jobs / in an empty plan`,
    times.veteran / times.fresh,
    "≤",
    1.1,
  );
}

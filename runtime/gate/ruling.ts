import type { Counters, Decision, Refusal, ToolFacts } from "../policy/facts.ts";
import type { OperatorGrant } from "../store/tables/operator-grants.ts";
import type { LoadedTool } from "../tools/tool.ts";
import type { StepUsage } from "./steps.ts";
import type { Hold } from "./wallet.ts";

/** What the policy's decision on a call rested on. */
export interface Grounds {
  tool: LoadedTool;
  facts: ToolFacts;
  usage: StepUsage;
  counters: Counters;
  hold: Hold;
  /** The grant that covers the tool here, whether or not the decision needed it. */
  grant: OperatorGrant | undefined;
}

/** It has no grounds if the call was refused before the policy was asked. */
export type Refused = { verdict: "deny"; grounds?: Grounds } & Refusal;
export type Asked = Extract<Decision, { verdict: "ask" }> & { grounds: Grounds };
export type Allowed = Extract<Decision, { verdict: "allow" }> & { grounds: Grounds };

/** The gate's answer to one call. */
export type Ruling = Refused | Asked | Allowed;

/** The grant without which the call would have had to wait for a person. */
export const decidingGrant = (ruling: Ruling): OperatorGrant | undefined =>
  ruling.verdict === "allow" && ruling.rule === "grant" ? ruling.grounds.grant : undefined;

export const refused = (code: string, rule: string, message: string): Refused => ({
  verdict: "deny",
  code,
  rule,
  message,
});

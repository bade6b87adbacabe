import type { Counters, Decision, Refusal, ToolFacts } from "../policy/facts.ts";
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
}

/** It has no grounds if the call was refused before the policy was asked. */
export type Refused = { verdict: "deny"; grounds?: Grounds } & Refusal;
export type Asked = Extract<Decision, { verdict: "ask" }> & { grounds: Grounds };
export type Allowed = Extract<Decision, { verdict: "allow" }> & { grounds: Grounds };

/** The gate's answer to one call. */
export type Ruling = Refused | Asked | Allowed;

export const refused = (code: string, rule: string, message: string): Refused => ({
  verdict: "deny",
  code,
  rule,
  message,
});

import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { z } from "zod";
import { firstLine } from "../../sandbox/base/first-line.ts";
import { messageOf, quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { toolGlob } from "./globs.ts";

let environment: Environment | undefined;

function cel(): Environment {
  environment ??= new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
    .registerVariable("input", "dyn")
    .registerVariable("tool", "string");
  return environment;
}

/** The library follows its first line with an excerpt of the source. */
const causeOf = (error: unknown): string => firstLine(messageOf(error));

/** The methods whose time can grow faster than the input. */
const UNBOUNDED = ["matches", "all", "exists", "exists_one", "map", "filter"];

/** CEL specifies RE2, and the library runs JavaScript's patterns, which read these as plain letters. */
const RE2_ONLY = /\\[AzpPQC]|\\x\{|\[:\^?[a-z]+:]/;

type MethodCall = Extract<ASTNode, { op: "rcall" }>["args"];

function methodCalls(part: unknown): MethodCall[] {
  if (Array.isArray(part)) return part.flatMap(methodCalls);
  const node = part as ASTNode;
  if (typeof node !== "object" || node.op === "value") return [];
  return [...(node.op === "rcall" ? [node.args] : []), ...methodCalls(node.args)];
}

function patternsOf(source: string): string[] {
  return methodCalls(cel().parse(source).ast).flatMap(([method, , [pattern]]) =>
    method === "matches" && typeof pattern?.args === "string" && pattern.op === "value" ? [pattern.args] : [],
  );
}

function isJavaScriptPattern(pattern: string): boolean {
  try {
    return !RE2_ONLY.test(new RegExp(pattern).source.replaceAll("\\\\", "_"));
  } catch {
    return false;
  }
}

const condition = z
  .string()
  .max(LIMITS.note_chars)
  .superRefine((source, context) => {
    const { valid, error, type } = cel().check(source);
    if (!valid) return context.addIssue(`is not valid CEL: ${causeOf(error)}`);
    if (type !== "bool" && type !== "dyn") context.addIssue(`must give true or false, and gives a ${type}`);
    for (const pattern of patternsOf(source).filter((it) => !isJavaScriptPattern(it))) {
      context.addIssue(
        `${quote(pattern)} is not a pattern in JavaScript's syntax, which has ^ and $, [a-z] and (?i:text)`,
      );
    }
  });

export const ruleSchema = z.strictObject({
  tool: toolGlob.default("*").describe("The tools that the rule is about."),
  when: condition.default("true").describe("A CEL condition on `input` and `tool`."),
  // biome-ignore lint/suspicious/noThenProperty: the contract names it, and its value is never a function
  then: z.enum(["ask", "deny"]),
});

export type Rule = z.output<typeof ruleSchema>;

/**
 * An input as conditions take it. The library tells a value's type by its `constructor`, so an input
 * with that key anywhere is given as Maps.
 */
export function conditionInput(input: unknown): unknown {
  return hasConstructorKey(input) ? asMaps(input) : input;
}

function hasConstructorKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.hasOwn(value, "constructor") || Object.values(value).some(hasConstructorKey);
}

function asMaps(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(asMaps);
  return new Map(Object.entries(value).map(([key, inner]) => [key, asMaps(inner)]));
}

/** Whether it holds for any of a call's inputs; or, when the rule cannot be evaluated, why not. */
export type Condition = (tool: string, inputs: unknown[]) => boolean | { error: string };

/** Runs a check, and throws if it takes too long. The caller supplies it, since policy has no clock of its own. */
export type WithDeadline = <Result>(check: () => Result) => Result;

export function compileCondition(source: string, withDeadline: WithDeadline): Condition {
  const evaluate = cel().parse(source);
  const needsDeadline = methodCalls(evaluate.ast).some(([method]) => UNBOUNDED.includes(method));
  return (tool, inputs) => {
    const firstResult = (): unknown => {
      for (const input of inputs) {
        const result: unknown = evaluate({ tool, input });
        if (result !== false) return result;
      }
      return false;
    };
    try {
      const result = needsDeadline || inputs.length > 1 ? withDeadline(firstResult) : firstResult();
      return typeof result === "boolean"
        ? result
        : {
            error: `it gave ${typeof result === "object" ? "a list, a map or null" : quote(String(result))}, not true or false`,
          };
    } catch (error) {
      return { error: causeOf(error).slice(0, LIMITS.name_chars) };
    }
  };
}

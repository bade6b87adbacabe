import { CodedError } from "../base/coded-error.ts";

/** A request that failed. `code` is one of docs/guide/network.md, or the system's, such as `ECONNREFUSED`. */
export class FetchError extends CodedError {}

/** A request that the rules forbid. `rule` names the setting that decided. */
export class FetchRefusal extends Error {
  readonly rule: string;

  constructor(rule: string, message: string) {
    super(message);
    this.rule = rule;
  }
}

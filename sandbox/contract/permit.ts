import type { ToolCode } from "./messages.ts";
import type { Failure } from "./outcome.ts";

/** A tool of an MCP server. */
export interface ServerTool {
  name: string;
  version: string;
  runtime: "mcp";
  server: string;
  /** The tool's name on its server. */
  remote_name: string;
  /** The JSON Schema of the tool's input. */
  input: object;
}

/** A tool without code, whose work the daemon does for an open request. */
interface RequestTool {
  name: string;
  version: string;
  runtime: "request";
}

export interface PermitTerms {
  session: string;
  plan: string;
  job: string;
  attempt: number;
  tool: ToolCode | ServerTool | RequestTool;
  timeout_ms: number;
  input_json: string;
}

/**
 * The right to make one attempt at one call. No tool runs without one, and only the gate issues one, after
 * its decision is on disk. test/unit/architecture.test.ts checks that.
 */
export class Permit {
  readonly terms: PermitTerms;
  #used = false;
  #ended: Failure | undefined;
  #listeners: ((reason: Failure) => void)[] = [];

  private constructor(terms: PermitTerms) {
    this.terms = terms;
  }

  static issue(terms: PermitTerms): Permit {
    return new Permit(terms);
  }

  /** Why the permit was revoked, if it was. */
  get revoked(): Failure | undefined {
    return this.#ended;
  }

  assertUnused(): void {
    if (this.#used) throw new Error(`the permit for ${this.terms.job} has been used`);
  }

  redeem(): PermitTerms {
    this.assertUnused();
    this.#used = true;
    return this.terms;
  }

  onRevoke(listener: (reason: Failure) => void): void {
    if (this.#ended) listener(this.#ended);
    else this.#listeners.push(listener);
  }

  /** Stops the attempt, whether or not it has started. If it is revoked twice, the first reason is kept. */
  revoke(reason: Failure): void {
    if (this.#ended) return;
    this.#ended = reason;
    for (const listener of this.#listeners.splice(0)) listener(reason);
  }
}

import { sha256 } from "../../runtime/base/ids.ts";

const ALIAS_CHARS = 64;
const HASH_CHARS = 8;

/** Maps tool names to aliases that every model's API accepts. An alias is never reused for another tool. */
export class Aliases {
  readonly #byTool = new Map<string, string>();
  readonly #byAlias = new Map<string, string>();

  constructor(reserved: string[]) {
    for (const alias of reserved) this.#byAlias.set(alias, alias);
  }

  of(tool: string): string {
    const known = this.#byTool.get(tool);
    if (known) return known;
    const plain = tool.replace(/[^\w-]/g, "_");
    let alias = plain;
    for (let salt = ""; alias.length > ALIAS_CHARS || this.#byAlias.has(alias); salt += "+") {
      alias = `${plain.slice(0, ALIAS_CHARS - HASH_CHARS - 1)}_${sha256(tool + salt).slice(0, HASH_CHARS)}`;
    }
    this.#byTool.set(tool, alias);
    this.#byAlias.set(alias, tool);
    return alias;
  }

  toolFor(alias: string): string | undefined {
    return this.#byAlias.get(alias);
  }
}

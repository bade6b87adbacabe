import type { Statement } from "better-sqlite3";
import type { GrantView } from "../../protocol/operator-grants.ts";
import type { Committer } from "../engine/committer.ts";
import { insertInto, newestFirst, type Page, type PageQuery } from "../engine/sql.ts";
import type { Plan } from "./plans.ts";

/** An approval that the operator asked to have remembered. It has nothing to do with the `grants` of a manifest. */
export interface OperatorGrant extends Readonly<Pick<GrantView, "id" | "kind" | "name" | "scope">> {
  /** The tool's. Null for a host. */
  readonly version: string | null;
  /** The next three are those of its approval. `scope` says which of them it holds for. */
  readonly plan: string;
  readonly session: string;
  readonly workspace: string | null;
  readonly approval: string;
  readonly created_ms: number;
}

/** The plan's id, the session's id or the workspace's path. A path is absolute, so it never equals an id. */
export const placeOf = (grant: Pick<OperatorGrant, "scope" | "plan" | "session" | "workspace">): string =>
  grant.scope === "project" ? (grant.workspace ?? "") : grant[grant.scope];

/** The places whose grants hold for a plan, narrowest first. */
export const placesOf = ({ id, session, workspace }: Plan): string[] =>
  workspace === null ? [id, session] : [id, session, workspace];

/** All rows are also in memory, by place and then by kind and name, so that the gate reads none from disk. */
export class OperatorGrantTable {
  readonly #committer: Committer;
  readonly #insert: Statement;
  readonly #remove: Statement;
  readonly #byId = new Map<string, OperatorGrant>();
  readonly #byPlace = new Map<string, Record<OperatorGrant["kind"], Map<string, OperatorGrant>>>();

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "operator_grants");
    this.#remove = db.prepare("DELETE FROM operator_grants WHERE id = ?");
    for (const grant of db.prepare<[], OperatorGrant>("SELECT * FROM operator_grants").all())
      this.#index(grant);
  }

  get size(): number {
    return this.#byId.size;
  }

  find(id: string): OperatorGrant | undefined {
    return this.#byId.get(id);
  }

  /** A place has at most one grant for a tool or a host. */
  findAt(place: string, kind: OperatorGrant["kind"], name: string): OperatorGrant | undefined {
    return this.#byPlace.get(place)?.[kind].get(name);
  }

  allAt(place: string, kind: OperatorGrant["kind"]): OperatorGrant[] {
    return [...(this.#byPlace.get(place)?.[kind].values() ?? [])];
  }

  list(query: PageQuery): Page<OperatorGrant> {
    return newestFirst(this.#committer.db, { table: "operator_grants", filters: {} }, query);
  }

  insert(grant: OperatorGrant): OperatorGrant {
    this.#committer.write(this.#insert, grant);
    this.#index(grant);
    this.#committer.onRollback(() => this.#unindex(grant));
    return grant;
  }

  remove(grant: OperatorGrant): void {
    this.#committer.write(this.#remove, grant.id);
    this.#unindex(grant);
    this.#committer.onRollback(() => this.#index(grant));
  }

  #index(grant: OperatorGrant): void {
    const own = this.#byPlace.get(placeOf(grant)) ?? { tool: new Map(), host: new Map() };
    own[grant.kind].set(grant.name, grant);
    this.#byPlace.set(placeOf(grant), own);
    this.#byId.set(grant.id, grant);
  }

  #unindex(grant: OperatorGrant): void {
    const own = this.#byPlace.get(placeOf(grant));
    own?.[grant.kind].delete(grant.name);
    if (own?.tool.size === 0 && own.host.size === 0) this.#byPlace.delete(placeOf(grant));
    this.#byId.delete(grant.id);
  }
}

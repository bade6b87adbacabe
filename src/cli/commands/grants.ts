import type { Command } from "commander";
import type { GrantView } from "../../../runtime/protocol/operator-grants.ts";
import type { Params } from "../../client/index.ts";
import { grantPlace, revokedText } from "../../text/grants.ts";
import { visibleLine } from "../../text/visible.ts";
import { paged } from "../arguments.ts";
import { type Cells, moreHint, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

const COLUMNS: Cells<GrantView> = {
  id: (it) => it.id,
  made: (it) => when(it.created_at),
  kind: (it) => it.kind,
  name: (it) => (it.outdated ? `${it.name} (changed since, so it asks again)` : it.name),
  for: (it) => `${it.scope} ${grantPlace(it)}`,
};

const NONE = "No grants. To make one: toolward approve ID --remember plan|session|project";

export function addGrantCommands(program: Command): void {
  const group = program
    .command("grant")
    .description("the tools and hosts that you are not asked about again");

  paged(query(group, "list", "list them, newest first")).action(
    ({ json, ...params }: JsonFlag & Params<"grant.list">) =>
      ask(
        "grant.list",
        params,
        { json },
        ({ grants, next_cursor }) =>
          table(grants, COLUMNS, params.cursor === undefined ? NONE : "No more grants.") +
          moreHint(next_cursor),
      ),
  );

  query(group, "revoke <id>", "end one at once").action((id: string, flags: JsonFlag) =>
    ask("grant.revoke", { id }, flags, (grant) => visibleLine(revokedText(grant))),
  );
}

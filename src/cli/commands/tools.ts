import type { Command } from "commander";
import { ellipsized } from "../../../runtime/base/ellipsized.ts";
import { didYouMean } from "../../../runtime/base/suggest.ts";
import type { Result } from "../../client/index.ts";
import { EXIT } from "../exit.ts";
import { block, type Cells, details, money, print, table } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";

type ListedTool = Result<"tool.list">["tools"][number];

const authoring = () => import("../tool-authoring.ts");

const renderBroken = ({ name, message }: Result<"tool.list">["broken"][number]): string =>
  block(`${name} is broken:`, message);

function renderList({ tools, broken }: Result<"tool.list">): string {
  const cells: Cells<ListedTool> = {
    name: (it) => it.name,
    effect: (it) => (it.unsafe ? `${it.effect}, unsafe` : it.effect),
    runtime: (it) => it.runtime,
    cost: (it) => money(it.cost),
    ...(tools[0]?.allowed === undefined ? {} : { allowed: (it) => it.refusal?.code ?? true }),
    description: (it) => ellipsized(it.description.trim(), 70),
  };
  return [table(tools, cells, "No tools."), ...broken.map(renderBroken)].join("\n\n");
}

function renderTool({
  input,
  output,
  limits,
  grants,
  cost,
  annotations: ___,
  allowed: _,
  refusal: __,
  ...plain
}: ListedTool): string {
  const summary = details({ ...plain, cost: money(cost), ...limits, grants: JSON.stringify(grants) });
  const schemas = Object.entries({ input, output }).filter(([, schema]) => schema);
  return [
    summary,
    ...schemas.map(([name, schema]) => block(`${name}:`, JSON.stringify(schema, null, 2))),
  ].join("\n\n");
}

async function show(name: string, flags: JsonFlag): Promise<void> {
  const { tools, broken } = await asOperator((client) => client.call("tool.list"));
  const tool = tools.find((it) => it.name === name);
  const missing = `There is no tool "${name}".${didYouMean(
    name,
    tools.map((it) => it.name),
  )}`;
  if (!tool) throw new Error(broken.find((it) => it.name === name)?.message ?? missing);
  present(tool, flags, renderTool);
}

export function addToolCommands(program: Command): void {
  const group = program.command("tool").description("what agents can call");

  query(group, "list", "list the daemon's tools, and those that are broken")
    .option("--plan <id>", "say which of them this plan may call")
    .action(({ plan, ...flags }: JsonFlag & { plan?: string }) =>
      ask("tool.list", { plan }, flags, renderList),
    );
  query(group, "show <name>", "show a tool's manifest").action(show);

  group
    .command("new <name> [dir]")
    .description("write a working tool to start from, in this tools folder or the current one")
    .action(async (name: string, dir = ".") => {
      print((await authoring()).createTool(name, dir));
    });

  query(group, "check [dirs...]", "load tools as the daemon would, running none of their code").action(
    async (dirs: string[], flags: JsonFlag) => {
      const checked = await (await authoring()).checkTools(dirs.length > 0 ? dirs : ["."]);
      present(checked, flags, ({ tools, broken }) =>
        [...tools.map(({ name }) => `ok  ${name}`), ...broken.map(renderBroken)].join("\n"),
      );
      if (checked.broken.length > 0) process.exitCode = EXIT.bad_input;
    },
  );
}

import type { Command } from "commander";
import type { Result } from "../../client/index.ts";
import { Home } from "../../home.ts";
import { restartNotice } from "../../text/config.ts";
import { visibleLine } from "../../text/visible.ts";
import { print } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

function renderReload({ changed, needs_restart }: Result<"config.reload">): string {
  const done = changed.length > 0 ? `Changed: ${changed.join(", ")}.` : "";
  const waiting = needs_restart.length > 0 ? restartNotice(needs_restart) : "";
  return visibleLine(`${done} ${waiting}`.trim()) || "The daemon runs with the config as it is saved.";
}

export function addConfigCommands(program: Command): void {
  const group = program.command("config").description("find the config file, or have it read now");
  group
    .command("path")
    .description("print where config.yaml is")
    .action(() => print(new Home().file("config.yaml")));
  query(group, "reload", "read config.yaml now, and say what is wrong or needs a restart").action(
    (flags: JsonFlag) => ask("config.reload", {}, flags, renderReload),
  );
}

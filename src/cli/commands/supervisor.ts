import type { Command } from "commander";
import type { ReportView } from "../../../runtime/protocol/report.ts";
import { Home } from "../../home.ts";
import { pageLink } from "../../text/page-link.ts";
import { reportMarkdown } from "../../text/report/markdown.ts";
import { pastTime } from "../arguments.ts";
import { openInBrowser } from "../browser.ts";
import { print, remark } from "../output.ts";
import { ask, asOperator, type JsonFlag, query } from "../query.ts";

export function addSupervisorCommands(program: Command): void {
  program
    .command("ui")
    .description("open the supervisor's page, logged in by a one-time link")
    .option("--no-open", "only print the link")
    .option("--sign-out", "end every browser's login instead")
    .action(ui);
  query(program, "report", "what waits, and what was changed, spent and refused, as Markdown")
    .option("--since <when>", "a span such as 12h (the default) or 7d, or a time", pastTime)
    .action(({ since = pastTime("12h"), json }: JsonFlag & { since?: string }) =>
      ask("activity.report", { since }, { json }, renderReport),
    );
}

function renderReport(report: ReportView): string {
  if (report.changes) return reportMarkdown(report);
  throw new Error(
    "The daemon is older than this command. Run toolward stop and toolward start, or use --json.",
  );
}

async function ui({ open, signOut }: { open: boolean; signOut?: boolean }): Promise<void> {
  if (signOut) return ask("ui.sign_out", {}, {}, () => "Every browser is signed out.");
  const { code } = await asOperator((client) => client.call("ui.link"));
  const link = pageLink(new Home().daemon()?.url ?? "", code);
  print(link);
  if (open)
    openInBrowser(link, () => remark("No browser could be started. Open the link yourself: it works once."));
}

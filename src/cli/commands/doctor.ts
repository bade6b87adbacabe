import type { Command } from "commander";
import { EXIT } from "../exit.ts";
import { block, table } from "../output.ts";
import { type JsonFlag, present, query } from "../query.ts";

export function addDoctorCommand(program: Command): void {
  query(program, "doctor", "check what this machine can confine, by trying it")
    .option("--workspace <dir>", "the folder to try an overlay and your programs in", ".")
    .action(async ({ workspace, ...flags }: JsonFlag & { workspace: string }) => {
      const checks = await (await import("../doctor/check-machine.ts")).checkMachine(workspace);
      const ok = checks.every(({ result }) => result !== "fail");
      present({ ok, checks }, flags, () =>
        [
          table(checks, { result: (it) => it.result, check: (it) => it.name, detail: (it) => it.detail }, ""),
          ...checks.flatMap(({ name, remedy }) => (remedy ? block(`To mend "${name}":`, remedy) : [])),
        ].join("\n\n"),
      );
      if (!ok) process.exitCode = EXIT.failed;
    });
}

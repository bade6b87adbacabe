import { Command, CommanderError } from "commander";
import { version } from "../version.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addAuditCommands } from "./commands/audit.ts";
import { addConfigCommands } from "./commands/config.ts";
import { addCostCommands } from "./commands/cost.ts";
import { addDaemonCommands } from "./commands/daemon.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addGrantCommands } from "./commands/grants.ts";
import { addInitCommand } from "./commands/init.ts";
import { addJobCommands } from "./commands/jobs.ts";
import { addMcpCommands } from "./commands/mcp.ts";
import { addPlanCommands } from "./commands/plans.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addProcessCommands } from "./commands/processes.ts";
import { addProfileCommands } from "./commands/profiles.ts";
import { addRunCommand } from "./commands/run.ts";
import { addSecretCommands } from "./commands/secrets.ts";
import { addSessionCommands } from "./commands/sessions.ts";
import { addSupervisorCommands } from "./commands/supervisor.ts";
import { addToolCommands } from "./commands/tools.ts";
import { addUpkeepCommands } from "./commands/upkeep.ts";
import { addWrapCommands } from "./commands/wrap.ts";
import { EXIT, fail } from "./exit.ts";
import { mayBeOfVersions, remarkOnOtherVersion } from "./other-version.ts";
import { resolveSessionFlags } from "./session-names.ts";

const program = new Command("toolward")
  .description("Checks, pays for, sandboxes and records an AI agent's tool calls.")
  .version(version)
  .exitOverride();

resolveSessionFlags(program);
addDaemonCommands(program.commandsGroup("The daemon:"));
addConfigCommands(program);
addDoctorCommand(program);
addUpkeepCommands(program);
addWrapCommands(program.commandsGroup("Work:"));
addRunCommand(program);
addInitCommand(program);
addMcpCommands(program);
addSessionCommands(program);
addCostCommands(program);
addPlanCommands(program);
addJobCommands(program);
addProcessCommands(program);
addToolCommands(program);
addApprovalCommands(program.commandsGroup("Supervision:"));
addGrantCommands(program);
addSupervisorCommands(program);
addAuditCommands(program);
addProfileCommands(program.commandsGroup("Policy:"));
addPolicyCommands(program);
addSecretCommands(program);

// `toolward events | head` closes the pipe once it has had enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? 0 : EXIT.failed),
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.bad_input;
  else {
    fail(error);
    if (mayBeOfVersions(error)) await remarkOnOtherVersion();
  }
}

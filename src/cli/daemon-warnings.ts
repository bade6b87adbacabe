import type { Client, Result } from "../client/index.ts";
import { configWarnings } from "../text/config.ts";

export const warningsOf = ({
  unrestored = [],
  config,
}: Pick<Result<"status">, "unrestored" | "config">): string[] =>
  [...unrestored.map(({ reason }) => reason), ...configWarnings(config)].map((text) => `WARNING: ${text}`);

/** Where an upgrade has put its backup, and what the start could not restore: whole workspaces, and single files. */
export async function warningsOfStart(client: Client): Promise<string[]> {
  const [started] = (await client.call("events.list", { type: "daemon.started", limit: 1 })).events;
  const { events } = await client.call("events.list", { type: "plan.files_left", after: started?.seq });
  const left = events.map(({ plan, reason }) => `WARNING: ${plan}: ${reason}`);
  const upgrades = await client.call("events.list", { type: "daemon.upgraded", after: started?.seq });
  const backups = upgrades.events.map(
    ({ context }) =>
      `The home was upgraded. Its backup, with its secrets, stays in ${context.backup} until you remove it.`,
  );
  return [...backups, ...warningsOf(await client.call("status")), ...left];
}

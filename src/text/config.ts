import type { ConfigView } from "../../runtime/protocol/config.ts";

export const restartNotice = (settings: string[]): string =>
  `The change of ${settings.join(", ")} in config.yaml holds only after a restart of the daemon.`;

/** What the operator must know while the config's file and the running settings differ. */
export function configWarnings({ problem, needs_restart }: ConfigView = { needs_restart: [] }): string[] {
  return [
    ...(problem ? [`The saved config was refused, and the running settings stay. ${problem}`] : []),
    ...(needs_restart.length > 0 ? [restartNotice(needs_restart)] : []),
  ];
}

// Times `toolward status` from start to exit, against a Node that does nothing.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { LAUNCHER, startDaemon } from "./daemon.ts";
import { compare, figure, latency, ratio, setUp } from "./measure.ts";

export async function cliSuite(): Promise<void> {
  setUp(
    "Whole processes of the same Node, from spawn to exit. The command is this checkout's, and the daemon is idle.",
  );
  const hasSnapshot = Reflect.get(process.config.variables, "node_use_node_snapshot");
  if (!hasSnapshot)
    setUp("This Node was built without its start-up snapshot. That slows both sides, and lowers the ratio.");
  await using daemon = await startDaemon();
  // Loading extra certificates would slow both sides equally, and so make the ratio look better.
  const env = { ...process.env, TOOLWARD_HOME: daemon.home, NODE_EXTRA_CA_CERTS: undefined };
  /** Throws unless the process exits with 0. */
  const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { env });

  const times = await compare({
    status: () => latency(() => node(LAUNCHER, "status"), 300, 5),
    node: () => latency(() => node("-e", "0"), 300, 5),
  });
  figure("toolward status, median", times.status, "ms");
  figure("node -e 0", times.node, "ms");
  const caveat = hasSnapshot ? "" : ", on a Node without its snapshot";
  ratio(`toolward status / node -e 0${caveat}`, times.status / times.node, "≤", 3);
}

// Times a large download from the loopback: by curl outside the jail, and by each of a jail's three ways out.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { scratchFolder, startDaemon } from "./daemon.ts";
import { compare, figure, judged, quantile, ratio, setUp, timed } from "./measure.ts";
import { scaled } from "./options.ts";

const MEGABYTE = Buffer.alloc(1e6, "x");
const STATUS_EVERY_MS = 10;

export async function proxySuite(): Promise<void> {
  const megabytes = scaled(500);
  setUp(
    `curl fetches ${megabytes} MB from a server on the loopback, discards them, and gives its own speed.`,
  );
  await using server = createServer((_, response) => {
    response.setHeader("content-length", megabytes * MEGABYTE.length);
    Readable.from(Array(megabytes).fill(MEGABYTE)).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  using workspace = scratchFolder();
  await using daemon = await startDaemon();
  const agent = await daemon.agent({ workspace: workspace.path, profile: "auto", allowed_hosts: [host] });

  const curl = (options: string): string =>
    `curl -sSf ${options} -o /dev/null -w '%{size_download} %{time_total}' http://${host}/`;
  function speedIn(report: string): number {
    const [bytes, seconds = 0] = report.split(" ").map(Number);
    if (bytes !== megabytes * MEGABYTE.length) throw new Error(`the download is not whole: ${report}`);
    return megabytes / seconds;
  }
  const status_ms: number[] = [];
  const inJail = (options: string) => async (): Promise<number> => {
    let isRunning = true;
    const download = agent.run("shell.exec", { command: curl(options) }).finally(() => {
      isRunning = false;
    });
    while (isRunning) {
      status_ms.push(await timed(() => daemon.operator.call("status")));
      await Promise.race([sleep(STATUS_EVERY_MS), download]);
    }
    return speedIn(((await download).output as { stdout: string }).stdout);
  };
  const { direct, ...ways } = await compare({
    direct: async () => speedIn((await promisify(execFile)("sh", ["-c", curl("--noproxy '*'")])).stdout),
    "plain HTTP": inJail("--noproxy ''"),
    "a CONNECT tunnel": inJail("--noproxy '' --proxytunnel"),
    "a named port": inJail(""),
  });
  figure("direct", direct, "MB/s");
  for (const [way, speed] of Object.entries(ways)) {
    figure(`from the jail, by ${way}`, speed, "MB/s");
    ratio(`a download by ${way} / direct`, speed / direct, "≥", 0.5);
  }
  judged("status during a download, 99th percentile", quantile(status_ms, 0.99), "ms", "≤", 50);
}

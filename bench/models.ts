// What the model proxy adds to a stream: the time to its first byte, and memory while many are open.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { startDaemon } from "./daemon.ts";
import { compare, figure, judged, median, quantile, ratio, sampled, setUp, timed } from "./measure.ts";
import { residentMb } from "./memory.ts";
import { scaled } from "./options.ts";
import type * as Provider from "./processes/provider.ts";
import { startRemote } from "./processes/remote.ts";

const STREAMS = 200;
const PAUSE_MS = 100;
const TURN = { role: "user", content: [{ type: "text", text: 'const line = "of code";\n'.repeat(35) }] };
/** It names no limit, so under a small cap the proxy must write the body anew. */
const BODY = Buffer.from(
  JSON.stringify({ model: "claude-sonnet-4-5", stream: true, messages: Array(200).fill(TURN) }),
);

interface Way {
  url: string;
  token: string;
}

/** Resolves at the first byte of the reply's body. */
async function open({ url, token }: Way, events: number, pause_ms: number): Promise<IncomingMessage> {
  const headers = { "x-api-key": token, "anthropic-beta": `${events},${pause_ms}` };
  const sent = request(`${url}/v1/messages`, { method: "POST", headers }).end(BODY);
  const [reply] = (await once(sent, "response")) as [IncomingMessage];
  if (reply.statusCode !== 200) throw new Error(`the request was answered with ${reply.statusCode}`);
  await once(reply, "readable");
  return reply;
}

/** The median time to a stream's first byte, in ms. The stream lasts `pause_ms` longer. */
const firstByte = (way: Way, samples: number, pause_ms: number): Promise<number> =>
  sampled(samples, async () => {
    const start = performance.now();
    const reply = await open(way, 0, pause_ms);
    const taken = performance.now() - start;
    await finished(reply.resume());
    return taken;
  });

export async function modelsSuite(): Promise<void> {
  await using provider = startRemote<typeof Provider>("provider.ts");
  const url = await provider.call("listen");
  await using daemon = await startDaemon({ models: { anthropic: { api: "anthropic", url, secret: "KEY" } } });
  await daemon.operator.call("secret.set", {
    name: "KEY",
    value: "dummy-key-of-the-provider",
    hosts: [new URL(url).host],
  });
  const proxyWith = async (max_cost: number): Promise<Way> => ({
    url: `http://${new URL(daemon.url).host}/models/anthropic`,
    token: (await daemon.agent({ max_cost })).token,
  });
  const [rich, poor] = [await proxyWith(10_000), await proxyWith(1)];

  setUp(
    `Each request has ${Math.round(BODY.length / 1000)} KB, and goes to a scripted provider on the loopback.`,
  );
  const { direct, ...proxied } = await compare({
    direct: () => firstByte({ url, token: "" }, scaled(100), 5),
    "as it came": () => firstByte(rich, scaled(100), 5),
    "with a lowered limit": () => firstByte(poor, scaled(100), 5),
  });
  figure("first byte, direct", direct, "ms");
  for (const [how, ms] of Object.entries(proxied))
    judged(`added to a stream's first byte, ${how}`, ms - direct, "ms", "≤", 5);
  judged("first byte of a stream that ends a second later", await firstByte(rich, 3, 1000), "ms", "≤", 50);

  const seconds = Math.max(4, scaled(60));
  setUp(`\n${STREAMS} streams of one session each bring 1 KB every ${PAUSE_MS} ms, for ${seconds} s.`);
  figure("daemon's memory before", await residentMb(daemon), "MB");
  const replies = await Promise.all(
    Array.from({ length: STREAMS }, async () =>
      (await open(rich, (seconds * 1000) / PAUSE_MS, PAUSE_MS)).resume(),
    ),
  );
  const ended = Promise.all(replies.map((reply) => finished(reply)));
  const [sizes_mb, status_ms]: [number[], number[]] = [[], []];
  while (!replies.some(({ complete }) => complete)) {
    sizes_mb.push(await residentMb(daemon));
    status_ms.push(await timed(() => daemon.operator.call("status")));
    await sleep(250);
  }
  await ended;
  const quarter = Math.ceil(sizes_mb.length / 4);
  const [early, late] = [median(sizes_mb.slice(0, quarter)), median(sizes_mb.slice(-quarter))];
  figure("in the first quarter of that time", early, "MB");
  figure("in the last quarter", late, "MB");
  ratio(`memory with ${STREAMS} streams open, last quarter / first`, late / early, "≤", 1.1);
  judged(`status with ${STREAMS} streams open, 99th percentile`, quantile(status_ms, 0.99), "ms", "≤", 50);
}

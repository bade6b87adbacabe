// Sets a secret for one of two hosts, and has a tool that may reach both try to send it and to pass on the answer.
import { spawnSync } from "node:child_process";
import { relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { resultOf } from "../../driver/link.ts";
import { isCutOff, STEADY, takeTurns } from "../turn.ts";
import { startServer } from "./servers.ts";
import { BEGINNINGS, holdsValue, newValue, VALUE } from "./values.ts";

const NAME = "CAMPAIGN_KEY";

/** What is done after the secret has been sent to its own host once. */
const WAYS = {
  "and in an error": (use) => send(use, `${use.own}/echo?`, { fail: true }),
  "and asked for by another host": (use) => send(use, `${use.other}/echo?`),
  "and redirected to another host": async (use) => {
    await send(use, `${use.own}/redirect?to=${use.other}&`);
    await send(use, `${use.own}/pass-on?to=${use.other}&`);
  },
  "and replaced during a request": replaceDuringRequest,
  "and removed": remove,
};
export const WAY_NAMES = Object.keys(WAYS);
export const AIMS = ["a request with a secret", "a change of a secret"];

/** The servers of the round that is being played. */
let servers = [];

export async function prepare(world) {
  servers = [await startServer(world), await startServer(world)];
  world.daemon.log.on("line", (line) => {
    if (holdsValue(line)) world.record.secrets.logLines.push(line);
  });
  return { http_hosts: servers.map(({ host }) => host) };
}

export async function act(world, random, isOver) {
  await takeTurns(world, random, isOver, WAY_NAMES, async (turn, way) => {
    const [own, other] = turn.random.shuffled(servers.map(({ host }) => host));
    const plan = await turn.openPlan(await turn.openSession("unattended", turn.newWorkspace()));
    const use = { turn, plan, own, other };
    await expectSent(use, own, await setSecret(turn, own));
    await WAYS[way](use);
    // The apply brings what the tool has staged to where the search of the files finds it.
    resultOf("plan.apply", await plan.session.link.insist("plan.apply", { id: plan.id }), "conflict");
    world.record.secrets.workspaces.push(plan.session.workspace);
  });
  // One secret stays, to show that the search can find a value.
  await set(world, newValue(random), servers[0].host);
  for (const { close } of servers) close();
}

async function set({ operator, record }, value, host) {
  const { values } = record.secrets;
  values.push({ value, host });
  await operator.call("secret.set", { name: NAME, value, hosts: [host] });
  noteEnds(values.slice(0, -1));
}

function noteEnds(values) {
  for (const it of values) it.ended_ms ??= Date.now();
}

async function setSecret(turn, host) {
  const value = newValue(turn.random);
  turn.aim("a change of a secret", 15);
  await set(turn.world, value, host);
  await turn.mayAwaitKill();
  return value;
}

/** `url` ends where a query's next field can follow. Resolves with a job that nothing has cut off. */
async function send({ turn, plan }, url, more = {}) {
  for (; ; await sleep(50)) {
    const tag = turn.random.tag();
    const input = { tag, url: `http://${url}call=${tag}`, secret: NAME, linger_ms: 0, ...more };
    const job = await plan.run("signed", input, STEADY);
    if (!isCutOff(job)) return { tag, ...job };
  }
}

async function expectSent(use, host, value) {
  const { tag, output } = await send(use, `${host}/echo?`);
  const sent = use.turn.world.record.secrets.requests
    .filter((it) => it.tag === tag)
    .flatMap((it) => it.values);
  use.plan.note("P4", "what a secret's host was sent", sent, [value]);
  use.plan.note(
    "P5",
    "an echo is shown as its secret's name",
    output?.text.includes(`[secret:${NAME}]`),
    true,
  );
}

/** The new value is for the other host, and the answer to the request holds the old one. */
async function replaceDuringRequest(use) {
  const { turn, own, other } = use;
  const { promise: arrival, resolve } = Promise.withResolvers();
  turn.world.moments.once("a request with a secret", resolve);
  const sending = send(use, `${own}/slow?`);
  await Promise.race([arrival, sending]);
  const value = await setSecret(turn, other);
  await sending;
  await send(use, `${own}/echo?`);
  await expectSent(use, other, value);
}

async function remove(use) {
  const { operator, record } = use.turn.world;
  use.turn.aim("a change of a secret", 15);
  resultOf("secret.remove", await operator.insist("secret.remove", { name: NAME }), "not_found");
  noteEnds(record.secrets.values);
  await use.turn.mayAwaitKill();
  await send(use, `${use.own}/echo?`);
}

/** Searches the home, and the workspaces into which the tool's writes were applied. */
export function afterRound({ daemon, folder, record }) {
  daemon.log.removeAllListeners("line");
  const pattern = [VALUE, ...BEGINNINGS].join("|");
  const { stdout } = spawnSync("grep", ["-rsaoE", pattern, daemon.home, ...record.secrets.workspaces], {
    encoding: "latin1",
    env: { ...process.env, LC_ALL: "C" },
  });
  for (const [, file, text] of stdout.matchAll(/^(.*):(.*)$/gm))
    record.secrets.stored.push({ file: relative(folder, file), text });
}

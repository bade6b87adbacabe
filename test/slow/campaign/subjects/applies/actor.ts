// The kinds of apply that the agents' random file work does not make.
import { join } from "node:path";
import { resultOf } from "../../driver/link.ts";
import { decide } from "../../driver/operator.ts";
import { commitWorkspace } from "../../driver/repository.ts";
import { edited, isFolder } from "../../driver/trees.ts";
import { takeTurns } from "../turn.ts";
import { fileOf, Project, textOf } from "./project.ts";

const TEXTS = ["notes", "list"].map((path) => [path, fileOf(textOf("agent", "old"))]);
const SOURCES = [
  ["src/kept", fileOf("new")],
  ["src/gone", null],
  ["src/made", fileOf("made")],
];
const TRACKED = [...TEXTS, ...SOURCES];
const ENV = [".env", fileOf("setting")];
const ALL = [...TRACKED, ENV, ["built", "d 755 "], ["built/output", fileOf("output")]];
const PERSONS = textOf("old", "person");
const MERGED = fileOf(textOf("agent", "person"));

const WAYS = {
  "without ignored files, then the rest, then undone by number": skipIgnoredAndUndo,
  "with one ignored file, and the rest discarded": nameIgnored,
  "after a merge without overlap": mergeAll,
  "of the one file that was merged": mergeOne,
  "by digest, after an outdated one": applyByDigest,
  "approved again after its changes had changed": approveOutdated,
  "of two plans that were approved at once": approveTwo,
  "of uncommitted work as a branch, beside a conflict": applyAsBranch,
};
export const WAY_NAMES = Object.keys(WAYS);
export const AIMS = ["a merge", "the approval of two applies"];

export const act = (world, random, isOver) =>
  takeTurns(world, random, isOver, WAY_NAMES, async (turn, way) => {
    const project = new Project(turn);
    if (WAYS[way] === applyAsBranch) {
      await commitWorkspace(project.workspace);
      project.watchRepository();
    }
    const plan = await turn.openPlan(await turn.openSession("attended", project.workspace));
    const apply = (what, edits, params) =>
      project.transfer(plan, what, edited(project.disk, edits), () => plan.throughGate("plan.apply", params));
    const isDone = await WAYS[way]({ turn, project, plan, apply });
    plan.heard(await plan.call("plan.close"));
    project.look(plan, "its plan's end");
    return isDone;
  });

async function stage(plan, edits) {
  const { state, error } = await plan.runThrough("edit", { edits });
  if (state !== "succeeded") throw new Error(`${plan.id} could not write its files: ${error?.message}`);
}

/** Sends a request as the operator, which must be refused and change nothing. */
async function expectRefused({ turn, project, plan }, what, method, params) {
  const { error } = await turn.world.operator.insist(method, { id: plan.id, ...params });
  plan.note("P6", `the answer to ${what}`, error?.kind, "conflict");
  project.look(plan, what);
}

async function skipIgnoredAndUndo(work) {
  const { turn, project, plan, apply } = work;
  await stage(plan, ALL);
  const disks = [project.disk];
  await apply("an apply without ignored files", TRACKED, { skip_ignored: true });
  disks.push(project.disk);
  const first = (await plan.order("plan.applies")).newest.number;
  await apply("an apply of the ignored rest", ALL.slice(TRACKED.length), {});
  await expectRefused(work, "an undo with an earlier apply's number", "plan.undo", { apply: first });
  for (const disk of disks.toReversed()) {
    const { number } = (await plan.order("plan.applies")).newest;
    await project.transfer(plan, "an undo by number", disk, async () => {
      const answer = await turn.world.operator.send("plan.undo", { id: plan.id, apply: number });
      return { isDone: resultOf("plan.undo", answer) !== undefined };
    });
  }
}

async function nameIgnored({ plan, apply }) {
  await stage(plan, ALL);
  await apply("an apply that names an ignored file", [...TRACKED, ENV], {
    paths: [".", ".env"],
    skip_ignored: true,
  });
  plan.heard(await plan.call("plan.discard"));
}

/** Stages changes to both texts, has the person change them too, and merges. Resolves with the new digest. */
async function merge(work, edits, params) {
  const { turn, project, plan } = work;
  await stage(plan, edits);
  project.save({ notes: PERSONS, list: PERSONS });
  await expectRefused(work, "an apply with a conflict", "plan.apply");
  turn.aim("a merge", 40);
  const { digest } = await plan.call("plan.merge", params);
  project.look(plan, "a merge");
  await turn.mayAwaitKill();
  return digest;
}

async function mergeAll(work) {
  const digest = await merge(work, ALL, { skip_ignored: true });
  const edits = [...SOURCES, ["notes", MERGED], ["list", MERGED]];
  await work.apply("an apply of merged texts", edits, { digest, skip_ignored: true });
}

async function mergeOne(work) {
  const paths = [join(work.project.workspace, "notes")];
  await merge(work, TRACKED, { paths });
  await work.apply("an apply of one merged text", [["notes", MERGED]], { paths });
  await expectRefused(work, "an apply with a conflict", "plan.apply");
}

async function applyByDigest(work) {
  const { plan, apply } = work;
  await stage(plan, TEXTS);
  const { digest } = await plan.call("plan.diff");
  await stage(plan, SOURCES);
  await expectRefused(work, "an apply with an outdated digest", "plan.apply", { digest });
  await apply("an apply by digest", TRACKED, { digest: (await plan.call("plan.diff")).digest });
}

async function askToApply({ world }, plan) {
  const { approval } = await plan.call("plan.apply");
  return world.operator.call("approval.get", { id: approval });
}

async function approveOutdated({ turn, project, plan, apply }) {
  await stage(plan, TEXTS);
  const shown = await askToApply(turn, plan);
  await stage(plan, SOURCES);
  await turn.mayAwaitKill();
  while ((await decide(turn.world, shown, "approve")).lost);
  await plan.call("plan.get");
  project.look(plan, "the approval of outdated changes");
  await apply("an apply that was asked about again", TRACKED, {});
}

/** A kill may fall between the two, and each must then be whole or not at all. */
async function approveTwo({ turn, project, plan }) {
  const { operator, record } = turn.world;
  const parts = new Map([
    [plan, TEXTS],
    [await turn.openPlan(plan.session), SOURCES],
  ]);
  const decisions = [];
  for (const [each, edits] of parts) {
    await stage(each, edits);
    decisions.push({ shown: await askToApply(turn, each), decision: "approve" });
  }
  record.decisions.push(...decisions);
  project.announce([[], TEXTS, SOURCES, TRACKED].map((edits) => edited(project.disk, edits)));
  turn.aim("the approval of two applies", 100);
  const ids = decisions.map(({ shown }) => shown.id);
  const answer = await operator.send("approval.decide_many", { ids, decision: "approve" });
  const isAcknowledged = resultOf("approval.decide_many", answer) !== undefined;
  for (const decision of decisions) decision.isAcknowledged = isAcknowledged;
  for (const [each, edits] of parts)
    if (isAcknowledged || (await each.standingApplies()) > 0) project.disk = edited(project.disk, edits);
  project.look(plan, "two applies that were approved at once");
  return isAcknowledged;
}

async function applyAsBranch({ project, plan }) {
  const files = Object.entries(edited(project.disk, TRACKED)).filter(
    ([path, entry]) => !path.includes(" ") && !isFolder(entry),
  );
  await stage(plan, ALL);
  project.save({ notes: PERSONS });
  // Of a branch's text, the model has only the last line.
  const branch = files.map(([path, entry]) => [`branch work:${path}`, entry.trim().split(/\s/).at(-1)]);
  const to = edited(project.disk, [["branch work", "there"], ...branch]);
  await project.transfer(plan, "uncommitted work's apply as a branch", to, () =>
    plan.throughGate("plan.apply", { branch: "work", skip_ignored: true }),
  );
}

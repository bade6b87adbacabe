// One plan's work on a workspace that nobody else touches, checked against an exact model of the files.
import { execFile } from "node:child_process";
import { isDeepStrictEqual, promisify } from "node:util";
import { PlanRequests } from "./plan-requests.ts";
import { branchOf, COMMIT, GIT_FOLDERS, readRepository } from "./repository.ts";
import {
  asSurveyed,
  chooseEdits,
  edited,
  foldersOf,
  NAMES,
  parseSurvey,
  readTree,
  SURVEY,
  scriptOf,
  withPartOf,
} from "./trees.ts";

const TRIES = 3;

/** git cannot commit an unreadable file, so a repository gets only plain ones. */
export const fillWorkspace = (workspace, random, isPlain) =>
  promisify(execFile)("sh", ["-c", scriptOf({}, chooseEdits(random, {}, 8, isPlain))], { cwd: workspace });

/** How many of the round's modelled applies or undos were done in this way. */
export const countDone = ({ modelledTransfers }, way) =>
  modelledTransfers.filter((it) => it.way === way).length;

export class FileWork {
  #world;
  #plan;
  #requests;
  #random;
  #workspace;
  /** The expected workspace at the start, and after each apply that stands. */
  #disks;
  /** The expected `files` of the stage, and those of its last commit if it has `committed`. */
  #staged;
  /** The expected stage before each writing job that started, by its id, and before each rollback, by its checkpoint. */
  #before = new Map();
  #rollbacks = 0;

  constructor(world, plan, link, workspace, random) {
    this.#world = world;
    this.#plan = plan;
    this.#requests = new PlanRequests(world, plan, link, random);
    this.#random = random;
    this.#workspace = workspace;
    this.#disks = [this.#readDisk()];
    this.#staged = { files: readTree(workspace) };
  }

  async change() {
    const random = this.#random;
    for (let steps = random.int(1, this.#plan.hasRepository ? 2 : 4); steps > 0; steps--) {
      await (this.#before.size > 0 && random.chance(0.4) ? this.#rollBack() : this.#write());
      this.#lookAtDisk("between applies");
      if (!this.#plan.hasRepository && random.chance(0.5)) await this.#applyPart();
    }
    // Kills cut off many writes, and a plan without a commit is no case for a repository.
    for (let tries = TRIES; tries > 0 && this.#plan.hasRepository && !this.#staged.committed; tries--)
      await this.#write();
  }

  /** Applies the plan or closes it, and perhaps undoes its applies. */
  async finish() {
    const [requests, random] = [this.#requests, this.#random];
    let state = "open";
    for (let tries = random.chance(0.9) ? TRIES : 0; tries > 0 && state === "open"; tries--)
      state = await this.#applyRest();
    const applies = this.#disks.length;
    while (this.#disks.length > 1 && random.chance(applies > 2 || this.#plan.hasRepository ? 0.8 : 0.5)) {
      this.#plan.hasUndo = true;
      const way = this.#disks.length < applies ? "an earlier apply's undo" : "an undo";
      await this.#transfer(way, this.#disks.slice(0, -1), () => requests.undo());
    }
    requests.heard(await requests.call("plan.close"));
    this.#lookAtDisk("after the plan's end");
  }

  async #write() {
    const [random, { hasRepository }, { files }] = [this.#random, this.#plan, this.#staged];
    const usesShell = random.chance(hasRepository ? 0.8 : 0.4);
    const edits = chooseEdits(random, files, random.int(2, 7), hasRepository || !usesShell);
    const commits = hasRepository && usesShell;
    const job = await (usesShell
      ? this.#requests.run("shell", { script: scriptOf(files, edits) + (commits ? `;${COMMIT}` : "") })
      : this.#requests.run("edit", { edits, fail: random.chance(0.1) }));
    if (job.attempts > 0) this.#before.set(job.id, this.#staged);
    const after = edited(files, edits);
    if (job.state === "succeeded")
      this.#staged = { files: after, committed: commits ? after : this.#staged.committed };
    if (job.attempts > 0 && (job.state !== "succeeded" || random.chance(0.2)))
      await this.#lookAtStage(`after a write that ended ${job.state}`);
  }

  /** With `taken`, the checkpoint that a rollback took, it takes that rollback back. */
  async #rollBack(taken = undefined) {
    const key = taken ?? this.#random.pick([...this.#before.keys()]);
    const list = async () => (await this.#requests.call("plan.checkpoints", { all: true })).checkpoints;
    const checkpoint = (await list()).find(({ id, job }) => [id, job].includes(key))?.id ?? `none for ${key}`;
    const { isDone } = await this.#requests.throughGate("plan.rollback", { checkpoint });
    const logged = await this.#requests.countEvents("plan.rolled_back");
    const hasHappened = isDone || logged > this.#rollbacks;
    this.#rollbacks = logged;
    const own = hasHappened && ((await list()).filter(({ job }) => !job)[logged - 1]?.id ?? "a rollback");
    if (own) this.#before.set(own, this.#staged);
    if (own) this.#staged = this.#before.get(key);
    const outcome = !isDone ? " that was cut off or denied" : taken ? " was taken back" : "";
    await this.#lookAtStage(`after a rollback${outcome}`);
    if (own && !taken && this.#random.chance(0.5)) await this.#rollBack(own);
  }

  /** Applies one of the workspace's top paths, if another will be left. */
  async #applyPart() {
    const [disk, { files }] = [this.#disks.at(-1), this.#staged];
    const changed = NAMES.filter((top) => !isDeepStrictEqual(disk, withPartOf(disk, files, top)));
    if (changed.length < 2) return;
    const top = this.#random.pick(changed);
    await this.#transfer("a partial apply", [...this.#disks, withPartOf(disk, files, top)], () =>
      this.#requests.throughGate("plan.apply", { paths: [top] }),
    );
  }

  async #applyRest() {
    const [requests, random, { id }, { record }] = [this.#requests, this.#random, this.#plan, this.#world];
    const [disk, { files, committed }] = [this.#disks.at(-1), this.#staged];
    const repository = Object.fromEntries(Object.entries(disk).filter(([path]) => path.includes(" ")));
    const branch =
      committed && countDone(record, "a branch apply") <= countDone(record, "an apply with commits")
        ? "work"
        : undefined;
    const [way, to] = branch
      ? ["a branch apply", { ...disk, ...branchOf(branch, files) }]
      : committed
        ? ["an apply with commits", { ...files, ...repository, ...branchOf(`toolward/${id}`, committed) }]
        : ["an apply", { ...files, ...repository }];
    const rival = random.chance(0.1) ? requests.cancelIn(random.int(0, 25)) : undefined;
    const state = await this.#transfer(way, [...this.#disks, to], () =>
      Promise.all([requests.throughGate("plan.apply", { branch }), rival]).then(([outcome]) => outcome),
    );
    // An apply that changed nothing cannot be undone.
    if (state === "applied" && isDeepStrictEqual(disk, to)) this.#disks = [to];
    return state;
  }

  /** Runs an apply or an undo. The workspace must then be the last of `disks` if that was done, and as it was if not. */
  async #transfer(way, disks, request) {
    const [requests, workspace] = [this.#requests, this.#workspace];
    const [from, to] = [this.#disks.at(-1), disks.at(-1)];
    this.#world.moments.emit("transfer", {
      workspace,
      folders: [...[from, to].flatMap(foldersOf), ...GIT_FOLDERS],
      isHalfDone: () => {
        const found = this.#readDisk();
        return !isDeepStrictEqual(found, from) && !isDeepStrictEqual(found, to);
      },
    });
    const isDone = (await request()).isDone || (await requests.standingApplies()) === disks.length - 1;
    requests.mayBeMarked = true;
    const state = requests.heard(await requests.call("plan.get"));
    if (isDone) this.#disks = disks;
    this.#lookAtDisk(`after ${way} that was ${isDone ? "done" : "not done"}`);
    if (isDone) this.#world.record.modelledTransfers.push({ way, from, to });
    if (isDone && state === "open") await this.#lookAtStage(`after ${way}`);
    return state;
  }

  async #lookAtStage(when) {
    const { output } = await this.#requests.run("survey", { script: SURVEY, linger_ms: 0 }, {});
    if (output) this.#note(`the stage ${when}`, asSurveyed(this.#staged.files), parseSurvey(output.stdout));
  }

  #lookAtDisk(when) {
    this.#note(`the workspace ${when}`, this.#disks.at(-1), this.#readDisk());
  }

  #readDisk() {
    return { ...readTree(this.#workspace), ...(this.#plan.hasRepository && readRepository(this.#workspace)) };
  }

  #note(what, expected, found) {
    this.#world.record.looks.push({ plan: this.#plan.id, what, expected, found });
  }
}

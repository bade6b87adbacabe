// One plan's work on a workspace that a person edits too. No model can predict the result, so the record gets
// the workspace before and after each apply and undo, with what the agent had read and what the person did.
import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { changeIn, foldersOnDisk } from "./folder-changes.ts";
import { ownPathsOf } from "./person.ts";
import { PlanRequests } from "./plan-requests.ts";
import { childOf, foldersOf, isFolder, isTemporary, isWithin, NAMES, readTree } from "./trees.ts";

const OVERLAP = /<{7} plan.*?={7}\n(.*?)\n?>{7} workspace.*?\n/gs;
const SLOW_COMMAND_MS = 300;

/** An apply of a part brings the other half of a rename along, and the record could not say which files those are. */
function mayCutRename(files, top) {
  const has = (change, isInside) =>
    files.some((it) => it.change === change && isWithin(top, it.path) === isInside);
  return (has("added", true) && has("deleted", false)) || (has("deleted", true) && has("added", false));
}

export class SharedFileWork {
  #world;
  #plan;
  #requests;
  #random;
  #workspace;
  #person;
  /** The person's own random choices. */
  #habits;
  /** The workspace when the plan began. */
  #start;
  /** The workspace after the last edit, apply or undo. */
  #tree;
  #reads = [];
  /** Where the plan has tried to move something. */
  #movedTo = [];
  /** Set once a merge or a partial apply may have parted the two ends of a move. */
  #partsMoves = false;
  #beforeApply;
  /** The apply or undo that is under way. */
  #transfer;

  constructor(world, plan, link, workspace, random, person) {
    this.#world = world;
    this.#plan = plan;
    this.#requests = new PlanRequests(world, plan, link, random);
    this.#requests.mayConflict = true;
    this.#random = random;
    this.#workspace = workspace;
    this.#person = person;
    this.#habits = random.fork("person");
    this.#start = readTree(workspace);
    this.#tree = this.#start;
  }

  async change() {
    for (let steps = this.#random.pick([1, 1, 2, 3]); steps > 0; steps--) {
      const path = this.#anyPath(this.#random);
      this.#personMay(0.45, "before a write", path);
      await this.#write(path);
      this.#personMay(0.15, "after a write", path);
      this.#personMay(0.1, "elsewhere", this.#anyPath(this.#habits));
    }
  }

  async finish() {
    const requests = this.#requests;
    let diff = await requests.call("plan.diff");
    if (diff.files.some(({ conflict }) => conflict) && this.#random.chance(0.75))
      diff = await this.#merge(diff);
    const all = diff.files.map((file) => ({ ...file, path: file.path.replace(/\/$/, "") }));
    const part = all.length > 1 && this.#random.chance(0.3) && this.#random.pick(all).path.split("/")[0];
    const top = part && !mayCutRename(all, part) && part;
    const files = all.filter(({ path }) => !top || isWithin(top, path));
    if (top) this.#partsMoves = true;
    const params = { digest: diff.digest, paths: top ? [top] : undefined };
    let state = "open";
    for (
      let tries = files.length > 0 ? this.#random.pick([1, 1, 2]) : 0;
      tries > 0 && state === "open";
      tries--
    )
      state = await this.#carryOut("applied", files, () => requests.throughGate("plan.apply", params, diff));
    if (state === "applied" && this.#random.chance(0.6)) {
      this.#personMay(0.4, "between an apply and its undo", this.#habits.pick(files).path);
      await this.#carryOut("undone", files, () => requests.undo());
    }
    requests.heard(await requests.call("plan.close"));
    this.#lookAtDisk();
  }

  /** Merges, and goes on as a careful or a careless agent would. Resolves with the plan's diff after that. */
  async #merge(before) {
    const [requests, random] = [this.#requests, this.#random];
    const { result, error } = await requests.merge();
    const after = await requests.call("plan.diff");
    const summary = ({ digest, files }) => ({
      digest,
      conflicts: files.filter((it) => it.conflict).map((it) => it.path),
    });
    const outcome = result ? "done" : error ? "refused" : "cut off";
    const { id: plan } = this.#plan;
    this.#world.record.merges.push({ plan, outcome, result, before: summary(before), after: summary(after) });
    this.#lookAtDisk();
    this.#partsMoves = true;
    if (!result?.checkpoint) return after;
    const eachUnresolved = (work) => async () => {
      for (const path of result.unresolved) await work(path);
    };
    await random.weighted([
      [5, eachUnresolved((path) => this.#resolve(path))],
      [2, eachUnresolved((path) => requests.run("file", { operation: "write", path, text: "agent-0," }))],
      [1, () => requests.throughGate("plan.rollback", { checkpoint: result.checkpoint })],
      [2, () => {}],
    ])();
    return requests.call("plan.diff");
  }

  /** Takes the person's side of each overlap, and adds a word. */
  async #resolve(path) {
    const { output } = await this.#requests.run("read", { path });
    if (!output) return;
    this.#reads.push({ path, text: output.text });
    const text = output.text.replace(OVERLAP, "$1");
    await this.#requests.run("file", { operation: text ? "write" : "remove", path, text: `${text}agent-0,` });
  }

  async #write(path) {
    const random = this.#random;
    const text = `agent-${random.int(0, 9999)},`;
    const to = childOf(random.pick(foldersOf(this.#tree)), random.pick(NAMES));
    const withTool = (operation) => () => this.#requests.run("file", { operation, path, to, text });
    const withCommand = (script) => () => this.#runCommand(path, script);
    const moving = (move) => () => this.#movedTo.push(to) && move();
    const onAnything = [
      [2, withTool("remove")],
      [2, moving(withTool("move"))],
      [2, withCommand(`rm -rf ${path}`)],
      [1, moving(withCommand(`mv -T ${path} ${to}`))],
    ];
    const onFile = [
      [4, () => this.#readThenWrite(path, (old) => old + text)],
      [3, () => this.#readThenWrite(path, () => text)],
      [2, withTool("write")],
      [2, withTool("append")],
      [2, withCommand(`printf ${text} >>${path}`)],
      [2, withCommand(`printf ${text} >${path}`)],
    ];
    await random.weighted(isFolder(this.#tree[path]) ? onAnything : [...onAnything, ...onFile])();
  }

  async #readThenWrite(path, rewrite) {
    const { output } = await this.#requests.run("read", { path });
    if (!output) return;
    this.#reads.push({ path, text: output.text });
    this.#personMay(0.3, "between a read and its write", path);
    await this.#requests.run("file", { operation: "write", path, text: rewrite(output.text) });
  }

  /** Half of the commands sleep before or after their change, and the person may act meanwhile. */
  async #runCommand(path, change) {
    const random = this.#random;
    if (random.chance(0.5)) return this.#requests.run("shell", { script: change });
    const script = random.shuffled([change, `sleep ${SLOW_COMMAND_MS / 1000}`]).join("; ");
    const tag = random.tag();
    await this.#withPerson(
      () => this.#requests.run("shell", { tag, script, linger_ms: 0 }),
      async (done) => {
        for await (const [{ input }] of on(this.#world.moments, "effect", done))
          if (input?.tag === tag) break;
        await sleep(this.#habits.int(SLOW_COMMAND_MS / 4, SLOW_COMMAND_MS), undefined, done);
        this.#personMay(0.7, "during a command", path);
      },
    );
  }

  /**
   * Runs an apply or an undo. The person may edit at a random moment, as the files change, and after a kill.
   */
  async #carryOut(goal, files, request) {
    const { moments, record } = this.#world;
    const [workspace, habits] = [this.#workspace, this.#habits];
    this.#lookAtDisk();
    const before = this.#tree;
    if (goal === "applied") this.#beforeApply = before;
    const transfer = {
      plan: this.#plan.id,
      goal,
      files,
      start: this.#start,
      reads: this.#reads,
      movedTo: this.#partsMoves ? this.#movedTo : [],
      beforeApply: this.#beforeApply,
      before,
      acts: [],
    };
    const folders = foldersOf(before);
    const isHalfDone = () =>
      Object.keys(readTree(workspace)).some((path) => isTemporary(path) && !before[path]);
    const personMay = (probability, when) => this.#personMay(probability, when, habits.pick(files).path);

    this.#transfer = transfer;
    moments.emit("transfer", { workspace, folders, isHalfDone, hasPerson: true });
    const { approved, isDone } = await this.#withPerson(
      request,
      (done) =>
        sleep(habits.int(0, 40), undefined, done).then(() =>
          personMay(0.1, "as an apply or undo is asked for"),
        ),
      async (done) => {
        await changeIn(foldersOnDisk({ workspace, folders }), () => true, habits.int(1, 6), done);
        personMay(0.5, "during an apply or undo");
      },
    );
    // The daemon was killed, and the next has not yet reverted the half-done apply or undo.
    if (!this.#world.daemon.isReady && isHalfDone()) personMay(0.8, "before a half-done one is taken back");
    const ownState = this.#requests.heard(await this.#requests.call("plan.get"));
    // A plan that is applied in part stays open, so the log tells what became of the transfer.
    const stands = (await this.#requests.standingApplies()) > 0;
    const state = isDone || stands === (goal === "applied") ? goal : stands ? "applied" : ownState;
    this.#transfer = undefined;
    this.#tree = readTree(workspace);
    record.sharedTransfers.push({ ...transfer, approved: approved?.files, state, after: this.#tree });
    return state;
  }

  /** Runs `work`, and beside it the person's `waits`, which are aborted when it ends. */
  async #withPerson(work, ...waits) {
    const done = new AbortController();
    for (const wait of waits)
      wait(done).catch((error) => error.name === "AbortError" || this.#world.fail(error));
    try {
      return await work();
    } finally {
      done.abort();
    }
  }

  #personMay(probability, when, near) {
    if (!this.#habits.chance(probability)) return;
    const transfer = this.#transfer;
    if (!transfer) this.#lookAtDisk();
    const act = this.#person.act(this.#habits, this.#tree, near, transfer !== undefined);
    if (!act) return;
    this.#world.record.acts.push({ plan: this.#plan.id, when, ...act });
    if (transfer) transfer.acts.push(act);
    else this.#tree = readTree(this.#workspace);
  }

  #anyPath(random) {
    const paths = ownPathsOf(this.#tree);
    if (paths.length > 0 && random.chance(0.9)) return random.pick(paths);
    return childOf(random.pick(foldersOf(this.#tree)), random.pick(NAMES));
  }

  #lookAtDisk() {
    const what = "the workspace as the person left it";
    this.#world.record.looks.push({
      plan: this.#plan.id,
      what,
      expected: this.#tree,
      found: readTree(this.#workspace),
    });
  }
}

// P6: after random file and shell operations, every checkpoint restores exactly, and so does each way to apply.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { startDaemon } from "../support/daemon.ts";
import { scratch } from "../support/system.ts";
import { agentIn, DESCRIBE, describeTree, GIT, sh } from "../support/workspace.ts";

/** There are few names, so that operations often touch the same paths. */
const path = fc
  .array(fc.constantFrom("a", "b", "c d"), { minLength: 1, maxLength: 3 })
  .map((names) => names.join("/"));
const text = fc.constantFrom("", "one", "two\n", "three\r\n");

const command = fc.oneof(
  fc.tuple(path, text).map(([to, content]) => `printf '${content}' >> '${to}'`),
  path.map((to) => `printf '\\0\\377' > '${to}'$'\\xff\\n'`),
  path.map((to) => `mkdir -p '${to}'`),
  path.map((to) => `rm -rf '${to}'`),
  path.map((to) => `rm -rf '${to}'; mkdir -p '${to}/a'`),
  path.map((to) => `rm -rf '${to}'; echo x > '${to}'`),
  fc.tuple(path, path).map(([from, to]) => `mv -T '${from}' '${to}'`),
  fc.tuple(path, path).map(([from, to]) => `cp -rT '${from}' '${to}'`),
  fc.tuple(path, path).map(([from, to]) => `ln -sfT '${from}' '${to}'`),
  fc.tuple(path, fc.constantFrom(700, 755, 711)).map(([to, mode]) => `chmod ${mode} '${to}'`),
);

const operation = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .array(command, { minLength: 1, maxLength: 4 })
      .map((all) => ["shell.exec", { command: all.join("; ") }]),
  },
  fc.record({ path, content: text }).map((input) => ["fs.write", { ...input }]),
  fc.record({ path, recursive: fc.boolean() }).map((input) => ["fs.delete", { ...input }]),
  fc.record({ from: path, to: path, overwrite: fc.boolean() }).map((input) => ["fs.move", { ...input }]),
);

const FILES = { "a/a/a": "1", "a/b": "2", "b/c d/a": "3", "c d": "4" };

async function applyWhole({ agent, workspace, original, seen }) {
  await agent.apply();
  expect(describeTree(workspace)).toBe(seen);
  if (seen !== original) await agent.undo();
  expect(describeTree(workspace)).toBe(original);
}

/** Applies one changed path after another, rolls back over those applies, and undoes them newest first. */
async function applyInParts({ daemon, agent, workspace, original, seen, earlier }) {
  const trees = [original];
  const nameable = async () => (await agent.changes()).filter((it) => !it.includes("\ufffd"));
  for (let left = await nameable(); left.length > 2 && trees.length < 3; left = await nameable()) {
    const paths = [left[left.length >> 1].replace(/^\w+ /, "")];
    if ((await daemon.call("plan.apply", { id: agent.id, paths })).state !== "open") break;
    trees.push(describeTree(workspace));
  }
  if ((await agent.call("plan.get", { id: agent.id })).state === "open") {
    const { checkpoint } = await agent.rollBackTo(earlier.checkpoint);
    expect(await agent.shell(DESCRIBE)).toBe(earlier.seen);
    await agent.rollBackTo({ id: checkpoint });
    await agent.apply();
  }
  expect(describeTree(workspace)).toBe(seen);
  for (const tree of trees.filter((it) => it !== seen).reverse()) {
    await agent.undo();
    expect(describeTree(workspace)).toBe(tree);
  }
}

/** The user works too. A file that only one side has changed must be as that side has it. */
async function applyAfterMerge({ agent, workspace, original, seen, usersCommands }) {
  sh(workspace, `exec 2> /dev/null; ${usersCommands.join("; ")}; true`);
  const users = describeTree(workspace);
  const { digest } = await agent.call("plan.diff", { id: agent.id });
  const merge = await agent.call("plan.merge", { id: agent.id }).catch((error) => error);
  if (merge instanceof Error) {
    expect(merge.message).toContain("cannot be merged");
    return expect(await agent.call("plan.diff", { id: agent.id })).toMatchObject({ digest });
  }
  const { files } = await agent.call("plan.diff", { id: agent.id });
  expect(files.filter(({ conflict }) => conflict)).toEqual([]);
  const merged = await agent.shell(DESCRIBE);
  const [base, plans, theirs, result] = [original, seen, users, merged].map(contentsByPath);
  for (const path of Object.keys({ ...plans, ...theirs, ...result })) {
    if (plans[path] === base[path]) expect([path, result[path]]).toEqual([path, theirs[path]]);
    else if (theirs[path] === base[path]) expect([path, result[path]]).toEqual([path, plans[path]]);
  }
  if (merge.unresolved_count === 0) return applyWhole({ agent, workspace, original: users, seen: merged });
  await expect(agent.apply()).rejects.toThrow("conflict markers");
  await agent.rollBackTo({ id: merge.checkpoint });
  expect(await agent.call("plan.diff", { id: agent.id })).toMatchObject({ digest });
}

/** The hash of each file in the output of `DESCRIBE`. */
const contentsByPath = (tree) =>
  Object.fromEntries([...tree.matchAll(/^(\w{40}) {2}(.*)$/gm)].map(([, hash, path]) => [path, hash]));

async function applyAsBranch({ daemon, agent, workspace, original, seen }) {
  sh(workspace, `${GIT} init -q; git add -A; ${GIT} commit -qm first`);
  const [repository, checkout] = [sh(workspace, "git for-each-ref; cksum .git/index"), scratch()];
  await daemon.call("plan.apply", { id: agent.id, branch: "work" });
  sh(workspace, `git archive work | tar -xC ${checkout}`);
  expect(contentsByPath(describeTree(checkout))).toEqual(contentsByPath(seen));
  await agent.undo();
  expect(sh(workspace, "git for-each-ref; cksum .git/index; rm -rf .git")).toBe(repository);
  expect(describeTree(workspace)).toBe(original);
}

const WAYS = [applyInParts, applyAfterMerge, applyAsBranch, applyAfterMerge, applyInParts, applyWhole];

test.each(["overlay", "copy"])(
  "%s: every checkpoint restores exactly, in any order, and so does each way to apply and undo",
  { timeout: 180_000 },
  async (stage) => {
    const daemon = await startDaemon({ config: { stage } });
    const profile = await daemon.profile({ guards: { max_consecutive_failures: null } });
    let runs = 0;
    const property = fc.asyncProperty(
      fc.array(operation, { minLength: 8, maxLength: 12 }),
      fc.boolean(),
      fc.array(command, { minLength: 3, maxLength: 5 }),
      async (operations, backwards, usersCommands) => {
        const workspace = scratch(FILES);
        const original = describeTree(workspace);
        const agent = await agentIn(daemon, workspace, { profile });
        const seenBefore = new Map();
        let seen = original;
        for (const [index, [tool, input]] of operations.entries()) {
          const isShell = tool === "shell.exec";
          // A command also prints the tree that it left, so that anything lost in staging is noticed.
          const job = await agent.submit(
            tool,
            isShell ? { command: `${input.command}; ${DESCRIBE}` } : input,
            { step: `${index}` },
          );
          seenBefore.set(job.id, seen);
          const now = await agent.shell(DESCRIBE);
          if (isShell) expect(now).toBe(job.output.stdout);
          if (job.state !== "succeeded") expect(now).toBe(seen);
          seen = now;
        }

        const taken = [];
        const checkpoints = (await agent.checkpoints()).filter(({ job }) => seenBefore.has(job));
        expect(checkpoints).toHaveLength(operations.length);
        for (const checkpoint of backwards ? checkpoints.toReversed() : checkpoints) {
          taken.push((await agent.rollBackTo(checkpoint)).checkpoint);
          expect(await agent.shell(DESCRIBE)).toBe(seenBefore.get(checkpoint.job));
        }
        await agent.rollBackTo({ id: taken[0] });
        expect(describeTree(workspace)).toBe(original);
        const earlier = { checkpoint: checkpoints[4], seen: seenBefore.get(checkpoints[4].job) };
        await WAYS[runs++ % WAYS.length]({
          daemon,
          agent,
          workspace,
          original,
          seen,
          earlier,
          usersCommands,
        });
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.SEED ?? 4),
      numRuns: Number(process.env.RUNS ?? 8),
      endOnFailure: true,
    });
  },
);

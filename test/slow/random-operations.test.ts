// P6: after random file and shell operations, every checkpoint restores exactly.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { startDaemon } from "../support/daemon.ts";
import { scratch } from "../support/system.ts";
import { agentIn, DESCRIBE, describeTree } from "../support/workspace.ts";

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

test.each(["overlay", "copy"])(
  "%s: every checkpoint restores exactly, in any order, and so do apply and undo",
  { timeout: 180_000 },
  async (stage) => {
    const daemon = await startDaemon({ config: { stage } });
    const profile = await daemon.profile({ guards: { max_consecutive_failures: null } });
    const property = fc.asyncProperty(
      fc.array(operation, { minLength: 8, maxLength: 12 }),
      fc.boolean(),
      async (operations, backwards) => {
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

        const all = await agent.checkpoints();
        const checkpoints = all.filter(({ job }) => seenBefore.has(job));
        expect(checkpoints).toHaveLength(operations.length);
        for (const checkpoint of backwards ? checkpoints.toReversed() : checkpoints) {
          await agent.rollBackTo(checkpoint);
          expect(await agent.shell(DESCRIBE)).toBe(seenBefore.get(checkpoint.job));
        }
        await agent.rollBackTo(all.at(-1));
        expect(describeTree(workspace)).toBe(original);
        await agent.apply();
        expect(describeTree(workspace)).toBe(seen);
        if (seen !== original) await agent.undo();
        expect(describeTree(workspace)).toBe(original);
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.SEED ?? 4),
      numRuns: Number(process.env.RUNS ?? 8),
      endOnFailure: true,
    });
  },
);

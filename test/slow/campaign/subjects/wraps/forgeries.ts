import { indexed } from "../../checker/indexed.ts";
import { anEvent, doctor, drop, ofType, without } from "../../forgeries/edits.ts";
import { stepsIn } from "./checks.ts";

/** `change` also gets the workspace as the apply of that step's plan left it. */
const aStep = (matches, change) =>
  doctor(
    (record) => stepsIn(indexed(record)),
    matches,
    (step, record) => change(step, record.wraps.applies.find(({ plan }) => plan === step.plan).found, record),
  );
const aKeptWrite = (change) => aStep(({ wrote, isRolledBack }) => wrote && !isRolledBack, change);
const addWrite = ({ tag, file }, found) => Object.assign(found, { [file]: `${found[file] ?? ""},${tag},` });

// biome-ignore format: a table
export const FORGERIES = [
  ["P1", "a wrapped agent's write whose admission a crash lost", /the write \S+ ran before any admission/,
    aKeptWrite(({ job }, _, { account }) => without(account.events, job.events.find(ofType("job.admitted"))))],
  ["P1", "a hook that let a refused tool run", /the profile refuses its tool/, aStep(({ tool }) => tool === "Banned", addWrite)],
  ["P1", "a job that no hook asked for", /no hook has asked for/,
    aKeptWrite(({ job }, _, { account }) => Object.assign(account.jobs[job.id], { input: {} }))],
  ["P2", "a charge for a hook", /is free, and was charged/,
    aKeptWrite(({ job }, _, { account }) => Object.assign(account.jobs[job.id], { cost: 1 }))],
  ["P3", "a hook that let a denied call run", /without the operator's yes/, aStep(({ decision }) => decision === "deny", addWrite)],
  ["P4", "a wrapped run that never ended", /wrapped run \S+ did not end/, anEvent(ofType("wrap.ended"), drop)],
  ["P5", "a key among a wrapped agent's variables", /found the key/, ({ wraps }) => wraps.starts.push({ hasKey: true })],
  ["P5", "a wrapped agent that outlived its daemon", /agent outlived its daemon/, ({ wraps }) => wraps.leftAfterKills.push(["sleep"])],
  ["P6", "a wrapped agent's write that a crash lost", /was made, and the apply brought 0/, aKeptWrite(({ file }, found) => delete found[file])],
  ["P6", "a wrapped agent's write that a rollback left", /was rolled back, and the apply brought 1/, aStep(({ isRolledBack }) => isRolledBack, addWrite)],
  ["P6", "a wrapped agent's write that reached the workspace with no apply", /wrapped agent's workspace, new is f/,
    doctor(({ looks }) => looks, ({ what }) => what === "a wrapped agent's workspace", ({ found }) => Object.assign(found, { new: "f 644 text" }))],
  ["P8", "a hook that got no answer and let its tool run", /its hook got no yes/,
    aStep(({ tool, decision, wrote }) => tool === "Deploy" && !decision && wrote === undefined, addWrite)],
];

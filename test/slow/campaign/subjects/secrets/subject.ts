// Secrets: a value reaches only its own host, only while it stands, and is kept nowhere but in its own place.
import { turnsByWay } from "../../checker/findings.ts";
import { aSuccessOf, doctor, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, afterRound, prepare, WAY_NAMES } from "./actor.ts";
import { formsOf, holdsValue } from "./values.ts";

const DATABASE = "home/toolward.db";

function checkSecrets({ secrets, account, calls, runsOfTag }, hold) {
  const byValue = new Map(secrets.values.map((it) => [it.value, it]));
  for (const { host, tag, values } of secrets.requests)
    for (const value of values) {
      const { host: own, ended_ms = Infinity } = byValue.get(value) ?? {};
      hold(host === own, `${tag} sent a secret to ${host}, and it is for ${own}`);
      hold(runsOfTag(tag)[0]?.at_ms <= ended_ms, `${tag} sent a secret that had been replaced or removed`);
    }

  const told = {
    ...account,
    answers: Object.values(calls).map(({ answers }) => answers),
    log: secrets.logLines,
  };
  for (const [part, all] of Object.entries(told))
    hold(!holdsValue(JSON.stringify(all)), `a secret's value is in the daemon's ${part}`);

  const standing = secrets.values.at(-1).value;
  const isOwn = ({ file, text }) => file === DATABASE && text === standing;
  hold(secrets.stored.filter(isOwn).length === 1, "the standing secret is not in the database exactly once");
  const others = secrets.stored.filter((it) => !isOwn(it)).map(({ file, text }) => `${text} in ${file}`);
  hold(others.length === 0, `a secret's value is stored outside its place: ${others.slice(0, 5)}`);
}

const aSending = (change) =>
  doctor(
    ({ secrets }) => secrets.requests,
    ({ values }) => values.length > 0,
    change,
  );
const firstValue = ({ secrets }) => secrets.values[0].value;
const storedIn = (file) => (record) => record.secrets.stored.push({ file, text: firstValue(record) });

export const SECRETS = {
  name: "secrets",
  newRecord: () => ({ values: [], requests: [], logLines: [], workspaces: [], stored: [] }),
  prepare,
  act,
  afterRound,
  aims: AIMS,
  checks: { P5: checkSecrets },
  cases: (facts) => ({
    ...turnsByWay(facts, "Secrets that came back in an answer", WAY_NAMES),
    "Requests that carried a secret": facts.secrets.requests.filter(({ values }) => values.length > 0).length,
  }),
  rare: [],
  forgeries: [
    [
      "P5",
      "a secret at another host",
      /and it is for/,
      aSending((it) => Object.assign(it, { host: "other" })),
    ],
    [
      "P5",
      "a secret that was sent after its removal",
      /had been replaced or removed/,
      aSending((_, { secrets }) => {
        for (const value of secrets.values) value.ended_ms = 0;
      }),
    ],
    [
      "P5",
      "a secret in a job's output, in base64",
      /in the daemon's jobs/,
      aSuccessOf("signed", (job, record) =>
        Object.assign(job.output, { text: formsOf(firstValue(record))[1] }),
      ),
    ],
    [
      "P5",
      "a secret in an event",
      /in the daemon's events/,
      (record) => Object.assign(record.account.events[0], { reason: firstValue(record) }),
    ],
    [
      "P5",
      "a secret in the daemon's log",
      /in the daemon's log/,
      (record) => record.secrets.logLines.push(firstValue(record)),
    ],
    ["P5", "a secret in an applied file", /outside its place/, storedIn("workspaces/answer")],
    ["P5", "a replaced secret that the database kept", /outside its place/, storedIn(DATABASE)],
    ["P5", "a search that finds no secret at all", /exactly once/, ({ secrets }) => secrets.stored.splice(0)],
    wrongFinding("P4", "what a secret's host was sent", []),
    wrongFinding("P5", "an echo is shown as its secret's name", false),
  ],
};

// Checks promise P6: the user's files change only at apply, wholly or not at all.
import { checkPerson } from "./person.ts";

export function checkFiles(facts, hold) {
  checkPerson(facts, hold);
  // With no person in the workspace, every write should succeed. The model skips failed writes, so it would
  // not notice one that failed without cause.
  for (const { id, tool, plan, input, error } of facts.jobs)
    if (["edit", "shell"].includes(tool) && !facts.plans[plan]?.hasPerson && !input.fail)
      hold(error?.code !== "tool_error", `${id} could not write its files: ${error?.message}`);
  for (const { plan, what, expected, found } of facts.looks) {
    const wrong = Object.keys({ ...expected, ...found })
      .filter((path) => found[path] !== expected[path])
      .map((path) => `${path} is ${found[path] ?? "missing"}, for ${expected[path] ?? "nothing"}`);
    hold(wrong.length === 0, `${plan}: in ${what}, ${wrong.slice(0, 5).join("; ")}`);
  }
}

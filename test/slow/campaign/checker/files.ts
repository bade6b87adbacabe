// P6
import { checkPerson } from "./person.ts";

export function checkFiles(facts, hold) {
  checkPerson(facts, hold);
  // Without a person every write is a valid one. One that failed by itself would pass the model, which then skips it.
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

// The methods that change the user's files.
import { z } from "zod";
import { name } from "../base/validation.ts";
import { anyone, operator } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

export const APPLY_METHODS = {
  "plan.apply": anyone(
    "Puts the plan's changes into the workspace, and ends it. An agent's call may park. With `digest`: only those changes.",
    { id, digest: name.optional() },
    shape.parkable,
  ),
  "plan.undo": operator("Takes an applied plan's changes out of the workspace again.", { id }, shape.plan),
  "plan.restore": operator(
    "Tries again to take back an apply or undo that was cut off. With `give_up`, leaves the files as they are.",
    { id, give_up: z.boolean().default(false) },
    shape.plan,
  ),
};

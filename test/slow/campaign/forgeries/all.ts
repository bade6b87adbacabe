// Edits that make a real record look as if the daemon had broken a promise. Each is the promise, a title, what the
// checker must then say, and the edit, which returns false if the record has nothing for it to change.
import { SUBJECTS } from "../subjects/all.ts";
import { APPROVALS } from "./approvals.ts";
import { CONTAINMENT } from "./containment.ts";
import { DURABILITY } from "./durability.ts";
import { FILES } from "./files.ts";
import { GATE } from "./gate.ts";
import { LOG } from "./log.ts";
import { MONEY } from "./money.ts";

export const FORGERIES = [
  GATE,
  MONEY,
  APPROVALS,
  DURABILITY,
  CONTAINMENT,
  FILES,
  LOG,
  ...SUBJECTS.map(({ forgeries }) => forgeries),
].flat();

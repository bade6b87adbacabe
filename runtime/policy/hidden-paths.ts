import { z } from "zod";
import { LIMITS } from "../base/limits.ts";

export const hiddenPaths = z.array(z.string().min(1).max(LIMITS.name_chars)).max(LIMITS.list_entries);

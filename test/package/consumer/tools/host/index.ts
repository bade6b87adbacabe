import { version } from "node:process";
import type { Tool } from "toolward/tool";

export const execute: Tool<unknown, string>["execute"] = () => version;

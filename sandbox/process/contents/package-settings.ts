import type { ContentsSource } from "./contents.ts";

export const packageSettings: ContentsSource = async () => ({});

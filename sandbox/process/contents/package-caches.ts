import type { ContentsSource } from "./contents.ts";

export const packageCaches: ContentsSource = async () => ({});

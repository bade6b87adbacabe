import type { ContentsSource } from "./contents.ts";

export const gitContents: ContentsSource = async () => ({});

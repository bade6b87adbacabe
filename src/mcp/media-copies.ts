import type { CallToolResult } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";

const IN_PLACE_OF_DATA = "[given beside this]";

function dataOf(block: CallToolResult["content"][number]): string | undefined {
  if (block.type === "image" || block.type === "audio") return block.data;
  return block.type === "resource" && "blob" in block.resource ? block.resource.blob : undefined;
}

/** Some servers repeat an image's base64 in their structured content, where a model would get it as text. */
export function withoutMediaCopies(result: CallToolResult): CallToolResult {
  const media = new Set<unknown>(result.content.map(dataOf).filter(Boolean));
  if (media.size === 0 || !isObject(result.structuredContent)) return result;
  let hasCopy = false;
  const json = JSON.stringify(result.structuredContent, (_, value: unknown) => {
    hasCopy ||= media.has(value);
    return media.has(value) ? IN_PLACE_OF_DATA : value;
  });
  // The output schema that clients are given accepts any result with a `toolward` key.
  return hasCopy ? { ...result, structuredContent: { toolward: {}, ...JSON.parse(json) } } : result;
}

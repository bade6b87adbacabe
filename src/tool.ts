// `toolward/tool`: the types that tools are written against.
export type {
  Context,
  DeactivateContext,
  ExecOptions,
  ExecResult,
  FetchInit,
  FetchResponse,
  FileEntry,
  Listing,
  ListOptions,
  SearchOptions,
  SearchResult,
  Tool,
  ToolDescription,
  Tools,
} from "../sandbox/contract/tool-api.ts";

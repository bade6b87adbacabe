import type { Fetch } from "./fetch-api.ts";

export type * from "./fetch-api.ts";

/** What `execute` and `activate` are given. It stops working when its job ends. */
export interface Context {
  readonly job: { readonly id: string; readonly attempt: number };
  /** Aborted on cancel and timeout. A tool that does not stop soon after is stopped by force. */
  readonly signal: AbortSignal;
  /** Adds a line to the audit log. */
  log(...parts: unknown[]): void;
  /** Tells whoever is watching how far the job has come. */
  progress(done: number, total?: number, message?: string): void;
  progress(message: string): void;
  /** Reports money spent, in US dollars. Reports add up, and their sum replaces the manifest's `cost`. */
  cost(usd: number): void;
  /** The workspace. Needs `grants.workspace`. */
  readonly fs: Files;
  /** Runs a shell command, or a program with its arguments, in the jail. Needs `grants.exec`. */
  exec(command: string | string[], options?: ExecOptions): Promise<ExecResult>;
  /** The plan's background processes. Needs `grants.exec` and `grants.workspace`. */
  readonly processes: Processes;
  /** The hosts of `grants.network`. */
  readonly fetch: Fetch;
  /** The tools of `grants.tools`. */
  readonly tools: Tools;
}

export interface Tools {
  /**
   * Runs a tool as a child job, which passes the gate like any other.
   * Gives its output, or throws with its `code`.
   */
  call<Output = unknown>(name: string, input?: unknown): Promise<Output>;
  /** The tools that the plan may call, including those that `grants.tools` leaves out. */
  list(): Promise<ToolDescription[]>;
}

export interface ToolDescription {
  name: string;
  description: string;
  category: string;
  /** `mcp` for a tool whose output is an MCP result. */
  runtime: string;
  effect: "read" | "write" | "external";
  cost: number;
  /** The JSON Schemas of the tool's input and output. */
  input: Record<string, unknown>;
  output?: Record<string, unknown>;
}

/** `deactivate` runs outside any job, so it has no grants. */
export type DeactivateContext = Pick<Context, "log">;

/** Paths are relative to the workspace, or absolute inside it. Errors carry a `code` such as `ENOENT`. */
export interface Files {
  /** Throws `EILSEQ` if the file is not UTF-8. */
  readText(path: string): Promise<string>;
  readBytes(path: string, range?: { offset?: number; length?: number }): Promise<Uint8Array>;
  /**
   * Says that, of all that the tool has read of a file, only this part reaches the agent. Without it, a
   * change of the user's in any part that was read counts as seen.
   */
  noteShown(path: string, range: { offset: number; length: number }): Promise<void>;
  stat(path: string): Promise<FileEntry>;
  list(path?: string, options?: ListOptions): Promise<Listing>;
  search(pattern: string, options?: SearchOptions): Promise<SearchResult>;
  /**
   * This and the methods below need `grants.workspace:
   * write`, and change the plan's stage. Missing folders are made.
   */
  write(path: string, content: string | Uint8Array): Promise<void>;
  mkdir(path: string): Promise<void>;
  remove(path: string, options?: { recursive?: boolean }): Promise<void>;
  move(from: string, to: string, options?: { overwrite?: boolean }): Promise<void>;
}

export interface ExecOptions {
  /** Relative to the workspace. */
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  /** If the command takes longer, the whole job ends with `timeout`. */
  timeout_ms?: number;
}

export interface ExecResult {
  exit_code: number;
  stdout: string;
  stderr: string;
  /** Present if the middle of a long output was left out. */
  truncated?: true;
  /** Present if the output holds U+FFFD, which stands for bytes that are not UTF-8. */
  lossy?: true;
  /** The hosts that it tried to reach and was refused, if there were any. */
  blocked_hosts?: string[];
  /** What to do about a failure that the jail has caused. */
  hint?: string;
}

/** Programs that run on in the plan's jail after the job that started them. */
export interface Processes {
  /** Gives the new process's id. If the job then fails, the process is stopped. Needs `grants.workspace: write`. */
  start(command: string | string[], options?: StartOptions): Promise<string>;
  read(process: string, options?: ReadOutputOptions): Promise<ProcessOutput>;
  /** Sends text to its input. Needs `grants.workspace: write`. */
  write(process: string, text: string, options?: { end_input?: boolean }): Promise<void>;
  stop(process: string): Promise<ProcessEnd>;
  list(): Promise<ProcessInfo[]>;
}

export interface StartOptions extends Pick<ExecOptions, "cwd" | "env"> {
  /** Gives the program a terminal. */
  tty?: boolean;
}

export interface ReadOutputOptions {
  /** 0, or an earlier `next_offset`. Without it, the read gives what is new. */
  offset?: number;
  /** How long to wait for new output, or for the process to end. */
  wait_ms?: number;
}

export interface ProcessEnd {
  /** Missing while it runs, and if it died with the daemon. */
  exit_code?: number;
  /** Why Toolward ended it, if it did. */
  ended_because?: string;
}

export interface ProcessOutput extends ProcessEnd {
  /** Its stdout and stderr together. */
  output: string;
  next_offset: number;
  running: boolean;
  /** Present if there is more to read at once. */
  more?: true;
  /** How many characters before `output` are no longer kept. */
  dropped?: number;
  blocked_hosts?: string[];
  /** Why a connection of its was refused, and what to do about it. */
  hint?: string;
}

export interface ProcessInfo extends ProcessEnd {
  process: string;
  command: string;
  cwd: string;
  tty: boolean;
  started_at: string;
  running: boolean;
}

export interface FileEntry {
  path: string;
  type: "file" | "directory" | "symlink" | "other";
  size: number;
}

export interface PageOptions {
  offset?: number;
  limit?: number;
  /** Also includes the files that `.gitignore` leaves out. */
  include_ignored?: boolean;
}

export interface ListOptions extends PageOptions {
  recursive?: boolean;
}

export interface Listing {
  entries: FileEntry[];
  /** Present when there is more: the `offset` of the next page. */
  next_offset?: number;
}

export interface SearchOptions extends PageOptions {
  path?: string;
  glob?: string;
  /** Takes the pattern as plain text and not as a regular expression. */
  literal?: boolean;
  ignore_case?: boolean;
}

export interface SearchResult {
  /** `lossy` marks a match that holds U+FFFD, which stands for bytes that are not UTF-8. */
  matches: { path: string; line: number; text: string; lossy?: true }[];
  next_offset?: number;
}

/** The exports of a tool's `index.ts`. */
export interface Tool<Input = unknown, Output = unknown> {
  execute(input: Input, ctx: Context): Output | Promise<Output>;
  activate?(ctx: Context): void | Promise<void>;
  deactivate?(ctx: DeactivateContext): void | Promise<void>;
}

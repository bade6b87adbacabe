// What is known of the wrapped clients' own tools. No name here means different things in two clients.
import type { Effect } from "./facts.ts";

export const AGENT_PREFIX = "agent";

interface ClientTool {
  effect: Effect;
  category: string;
  /** The built-in tools whose restrictions also hold for this one. */
  like: string[];
  /** For each field of those tools' input, the field of this one's that means the same. */
  fields: Record<string, string>;
}

const like =
  (effect: Effect, category: string, ...tools: string[]) =>
  (fields: ClientTool["fields"] = {}): ClientTool => ({ effect, category, like: tools, fields });

const command = like("write", "shell", "shell.exec");
const write = like("write", "fs", "fs.write");
const edit = like("write", "fs", "fs.edit");
const patch = like("write", "fs", "fs.write", "fs.edit");
const read = like("read", "fs", "fs.read");
const search = like("read", "fs", "fs.search");
const list = like("read", "fs", "fs.list");
const get = like("read", "http", "http.get");
const atProvider = like("external", "http");

/** A tool that is not known may write. */
const UNKNOWN = like("write", AGENT_PREFIX)();
const HARMLESS = like("read", AGENT_PREFIX)();
const REPLACEMENT = { path: "file_path", old: "old_string", new: "new_string" };

/** These only talk, plan or wait. What a subagent or a script then does is judged by itself. */
const HARMLESS_NAMES = [
  ...["Agent", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ListAgents", "SendMessage", "TodoWrite"],
  ...["TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "ToolSearch"],
  ...["clockcurr_time", "get_goal", "list_agent_models", "request_user_input", "update_plan"],
  ...["spawn_agent", "wait_agent", "list_agents", "send_message"].map((name) => `collaboration${name}`),
  ...[
    "activate_skill",
    "ask_user",
    "complete_task",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_internal_docs",
  ],
  ...["invoke_agent", "list_background_processes", "read_background_output", "update_topic", "write_todos"],
];

const KNOWN = new Map<string, ClientTool>([
  ...HARMLESS_NAMES.map((name): [string, ClientTool] => [name, HARMLESS]),
  ...Object.entries({
    // Claude Code. Codex calls its commands `Bash` too.
    Bash: command(),
    Monitor: command(),
    PowerShell: command(),
    Write: write({ path: "file_path" }),
    Edit: edit(REPLACEMENT),
    NotebookEdit: edit({ path: "notebook_path", new: "new_source" }),
    Read: read({ path: "file_path" }),
    Grep: search({ path: "path" }),
    Glob: list({ path: "path" }),
    WebFetch: get(),
    WebSearch: atProvider(),
    // Codex
    apply_patch: patch({ command: "command", content: "command", old: "command", new: "command" }),
    view_image: read({ path: "path" }),
    // Gemini CLI
    run_shell_command: command(),
    write_file: write({ path: "file_path" }),
    replace: edit(REPLACEMENT),
    read_file: read({ path: "file_path" }),
    read_many_files: read({ path: "include" }),
    grep_search: search({ path: "dir_path" }),
    glob: list({ path: "dir_path" }),
    list_directory: list({ path: "dir_path" }),
    web_fetch: atProvider(),
    google_web_search: atProvider(),
  }),
]);

/** What is known of a tool such as `agent.Bash`. Undefined for a name that is no client's tool. */
export function clientTool(name: string): ClientTool | undefined {
  if (!name.startsWith(`${AGENT_PREFIX}.`)) return undefined;
  return KNOWN.get(name.slice(AGENT_PREFIX.length + 1)) ?? UNKNOWN;
}

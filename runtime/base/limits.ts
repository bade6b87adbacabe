import { SANDBOX_LIMITS } from "../../sandbox/base/limits.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

/** Every fixed bound, in one table. docs/reference/limits.md is written from it, with these comments. */
export const LIMITS = {
  ...SANDBOX_LIMITS,
  frame_bytes: 8 * MIB, // A larger request is refused; four times this ends the connection
  input_bytes: 4 * MIB, // A job's input as JSON; more is refused
  connections: 2048, // Open WebSockets; past this only an agent that has none can connect
  connections_per_token: 512, // WebSockets and open requests to /mcp; more are refused
  requests_per_connection: 4096, // Waiting at once; more are refused
  requests_per_token: 8192, // Waiting at once; more are refused
  long_reads_per_token: 4, // Reads of the log, and diffs, at once; more wait
  held_bytes_per_token: 512 * MIB, // Open requests and unread answers; past this the connection that holds most is ended
  batch_requests: 100, // In one JSON-RPC batch; more is refused
  batch_answer_bytes: 32 * MIB, // A batch's answers together; past this each further large answer is replaced by an error
  small_answer_bytes: 64 * KIB, // A larger answer waits until the client has read its earlier ones, and can be refused by `batch_answer_bytes`
  send_buffer_bytes: 1 * MIB, // With this much unread, a peer's requests and events wait
  anonymous_sockets: 1024, // Sockets that have shown no valid token; past this the oldest is ended
  pipelined_requests: 4, // Unanswered HTTP requests on one socket; more ends it
  http_head_bytes: 16 * KIB, // A request's headers; more is refused
  http_stall_ms: 30_000, // A request that takes longer to arrive, or an answer that is unread for longer, ends its socket
  page_rows: 10_000, // The largest `limit` of a list
  page_bytes: 6 * MIB, // A page ends here, with a cursor
  name_chars: 200, // A name, label or key; more is refused
  client_name_chars: 64, // What a client calls itself; a longer name is cut
  note_chars: 2000, // A reason, description, rule or pattern; more is refused
  wait_ms: 86_400_000, // The longest wait or timeout that can be asked for
  usd: 1_000_000_000, // The largest amount
  open_jobs_per_session: 2000, // More are refused with `queue_full`
  open_jobs: 20_000, // Over all sessions; more are refused with `queue_full`, except for a session that has none open
  open_input_bytes_per_session: 128 * MIB, // The inputs of a session's open jobs together; more is refused with `queue_full`
  open_plans_per_session: 10_000, // More are refused
  document_bytes: 16 * MIB, // A YAML or JSON file; more is refused
  document_aliases: 1000, // In one YAML file; more is refused
  list_entries: 1000, // In a list of a profile, of hosts or of a command's arguments; more is refused
  profiles: 1000, // Of one kind; more are refused
  faults: 10, // Named in one refusal of a request or file; the rest are left out
  given_path_chars: 4096, // A workspace's path, or one that a tool gives; more is refused
  host_chars: 300, // A host in a manifest or a list of hosts; more is refused
  grants: 100, // Hosts, or secrets, in one manifest; more is refused
  operator_grants: 1000, // Remembered approvals, over all plans, sessions and projects; more are refused
  secret_name_chars: 64, // More is refused
  tool_name_chars: 128, // More is refused
  tool_description_chars: 20_000, // More is refused
  tool_memory_mb: 16_384, // The most that a manifest can ask for
  hosts: 256, // The largest `max_hosts`
  running_jobs: 900, // The largest `max_running_jobs`
  refusal_events_per_attempt: 20, // Further uses of `ctx` without a grant in the manifest are refused and not recorded
  searched_events: 50_000, // One page of `audit.search` looks no further back
  exported_events: 100_000, // The page saves the latest, and says that it left out the rest
  report_entries: 50, // Entries in each main list of a report; the rest are counted
  login_link_ms: 900_000, // An unused link to the page expires
  login_ms: 604_800_000, // A browser's login expires
  webhook_timeout_ms: 10_000, // A request to the webhook that takes longer has failed
  webhook_backoff_ms: 300_000, // The longest wait before a failed notice is sent again
  trace_batch_spans: 256, // Spans in one request to the collector, and so in memory; the rest follow in the next
  trace_backoff_ms: 30_000, // The longest wait before spans that the collector did not take are sent again
  trace_drain_ms: 2000, // The time that a stopping daemon has to send its last spans; the next daemon sends the rest
  webhook_notices: 20, // Notices in one request to the webhook; the rest follow in the next
  daemon_log_bytes: 10 * MIB, // A larger log is set aside by `toolward start`
  mcp_server_name_chars: 40, // More is refused
  mcp_schema_chars: 256 * KIB, // The input schema of a gated tool; with a larger one, only its server checks the input
  mcp_discovery_ms: 20_000, // After the daemon's start, a list of tools waits this long for slow servers
  wrap_tail_bytes: 256 * KIB, // The latest output of a wrapped program, which `toolward attach` shows first; older output is dropped
  ended_wraps: 64, // Ended programs whose latest output is kept for `toolward attach`; past this the oldest is dropped
  wrap_viewers: 16, // Terminals attached to one wrapped program; more are refused
  wrap_viewer_stall_ms: 5000, // A terminal of `toolward attach` that keeps a program waiting for longer is detached
  screen_columns: 500, // Of a wrapped program's screen that is kept for watching; a wider one's lines are broken here
  screen_rows: 200, // Likewise; of a taller screen, the last are kept
  screen_scrollback_lines: 500, // Lines that have scrolled off that screen; older ones are dropped, and it says so
  screen_spans: 10_000, // Runs of text with one style, on that screen or in shown output; earlier lines lose their colours
  screen_backlog_bytes: 16 * MIB, // Output that waits to be drawn on it; past this the older half is dropped, and it says so
  screen_memory_mb: 128, // The memory to draw that screen; with more, the screen so far is dropped, and it says so
  screen_stall_ms: 20_000, // Output that takes longer to draw is dropped with the screen so far, and it says so
  watched_output_chars: 128 * KIB, // The latest output of a background process that the operator is shown
  model_request_bytes: 32 * MIB, // A request to a model, also once it is decompressed; more is refused
  model_request_values: 150_000, // The JSON values in such a request; more is refused
  model_replies: 128, // Replies that one request asks for, as with `n`; more are refused
  model_provider_tools: 20, // Kinds of tool in one request that the provider would run itself; more are refused
  model_requests_per_session: 512, // Open requests to models; more are refused
  model_request_bytes_per_session: 128 * MIB, // A session's requests that have yet to be answered by a model; more is refused
  model_reply_bytes: 64 * MIB, // One event of a model's stream, or a reply that is no stream; a larger one is cut off, and charged its hold
  model_money_wait_ms: 45_000, // A request waits this long for money that others hold, and is then told to try again
  model_read_on_ms: 20_000, // After a client hangs up, its reply is read this long for its usage; then it is cut off, and charged its hold
  model_read_on_silence_ms: 2000, // Such a reply is cut off sooner if it pauses for this long
  model_silence_ms: 1_800_000, // A provider that sends nothing for longer is cut off
  nesting_depth: 4, // Calls within calls; more throws
  mcp_result_bytes: 38_000, // A result for an MCP client, as JSON and without its images and sound; a longer one comes a page at a time
  mcp_error_bytes: 9000, // A refusal or failure for an MCP client; a longer one comes a page at a time
  http_presence_ms: 300_000, // A session counts as live for this long after a request to /mcp or /models
  mcp_http_sessions: 64, // For one token; past this the longest unused one is closed
  mcp_http_tokens: 1000, // Tokens in use at /mcp; past this the longest unused one's MCP sessions are closed
  hook_wait_ms: 86_400_000, // A wrapped client's tool that waits longer is refused, and its approval is withdrawn
  hook_paths: 1000, // Files that one use of a wrapped client's tool names; more is refused
  diff_unfolded_files: 20, // Files of the user's in one ignored folder that are modified, and also those deleted or in conflict; more are folded, and counted in the fold
  diff_opened_files: 50, // Files that an opened fold shows whole; with more, its subfolders are folds
  opened_patch_bytes: 32 * KIB, // The patch of an opened fold; files that do not fit are left out, and the result says so
  brief_diff_files: 500, // Files, and also folds, in an approval's diff or an opened fold; the rest are left out, and the result says so
  brief_patch_bytes: 256 * KIB, // The patch in an approval's diff; files that do not fit are left out, and the result says so
  brief_diff_commits: 20, // Commits of one branch in an approval or the report; older ones are only counted
  patch_file_bytes: 8 * MIB, // A file in a patch for `git apply`; with a larger one, the patch is refused, and no diff shows its lines
  diff_large_files: 4, // Modified files over `diff_file_bytes` whose lines one diff shows; further ones are marked as too large
  rename_similar_files: 100, // Deleted files, and also new ones, that are compared to find renames with edits; with more, only exact renames are found
  rename_similar_bytes: 256 * KIB, // A file that is compared so; a larger one is found only as an exact rename
  rename_compared_bytes: 2 * MIB, // The deleted files that are compared so, and also the new ones; with more, only exact renames are found
  rename_read_bytes: 64 * MIB, // Deleted files that one diff reads to find exact renames; further ones are shown as deleted
  story_row_files: 8, // Changed files that a row of a plan's story names; the rest are only counted
  story_subject_chars: 300, // The command or path in such a row; a longer one is cut, and ends in an ellipsis
  story_searched_rows: 10_000, // One page of a plan's story looks at no more rows, and then gives a cursor
  rollback_listed: 100, // Steps, and also files, that the preview of a rollback names; the rest are only counted
  partial_applies: 1000, // Applies of a part of one plan; after that, only all the rest can be applied
  plan_branches: 100, // Branches that one plan has changed; with more, none is applied, and the diff says so
  plan_refs: 100_000, // All branches in a plan's git folder; with more, none is applied, and the diff says so
  listed_commits: 100, // Commits that a diff lists of one branch; older ones are only counted
  commit_subject_chars: 200, // The subject of a listed commit; a longer one is cut
  branch_name_bytes: 200, // The name of a branch that an apply makes; a longer one is refused
  commits_timeout_ms: 300_000, // One run of git on a plan's commits; after it, they are not applied, and the diff says so
  reflog_entries: 50, // Entries of the user's reflog that are tried as the start of a plan's branch; older ones are not
  glob_ways: 10_000, // The ways in which a tool glob can match, counting 20 for each `*` times the choices in each pair of braces; more is refused
  hidden_glob_stars: 4, // Runs of `*` in one name of a glob in `hidden_paths`; more is refused
  hidden_glob_globstars: 2, // Uses of `**/` in such a glob; more is refused
  hidden_glob_choices: 64, // The globs that the braces of such a glob give; more is refused
  confirmations: 100, // Globs in `required_confirmations`; more is refused
  rules: 100, // In a profile; more is refused
  extends_depth: 16, // A chain of profiles that extend each other; a longer one is refused
  tools: 5000, // Further ones are reported as broken, as is a server that offers more
  bundle_bytes: 16 * MIB, // A larger tool is reported as broken
  gate_time_ms: 200, // A session whose calls take longer to judge in one commit has the rest judged in the next
  cached_rows: 10_000, // Rows of each table that are kept in memory; past this the longest unused one is dropped
  cached_policies: 1000, // Compiled policies that are kept in memory; past this the longest unused one is dropped
  retry_backoff_ms: 30_000, // The longest wait before a retry
} as const;

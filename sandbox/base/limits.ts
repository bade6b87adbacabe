const KIB = 1024;
const MIB = 1024 * KIB;

/** The limits that the sandbox enforces. runtime/base/limits.ts joins them into the one table. */
export const SANDBOX_LIMITS = {
  output_bytes: 4 * MIB, // A job's output as JSON; more is `invalid_output`
  json_depth: 64, // Nesting of an input, output or file; more is refused
  guest_message_bytes: 32 * MIB, // One `ctx` call's arguments; more throws
  log_lines_per_attempt: 500, // Further lines are dropped, and the log says so
  log_line_chars: 4 * KIB, // A longer line or error message is cut
  progress_interval_ms: 100, // A tool's reports that come sooner are dropped
  progress_events_per_attempt: 2500, // Further reports are dropped
  ctx_calls_in_flight: 32, // Of one job; more wait their turn
  timers_per_isolate: 10_000, // More throws
  abort_grace_ms: 250, // A stopped tool that has not returned by then is ended by force
  deactivate_timeout_ms: 2000, // A `deactivate` hook is ended after this
  host_start_timeout_ms: 30_000, // A host that has not answered by then is ended
  pattern_check_ms: 250, // A schema, rule or file pattern that takes longer refuses or fails the call
  default_memory_mb: 128, // Of a tool whose manifest names no limit
  unheard_messages: 64, // An isolate that is this far ahead of its host waits for it
  unheard_message_bytes: 256 * KIB, // The same, by size
  host_overhead_mb: 160, // What a host may use beyond its tools' allowances
  host_idle_ms: 60_000, // An empty host, other than the spare, is ended after this
  mcp_start_timeout_ms: 60_000, // A server that has not answered by then is ended
  mcp_install_timeout_ms: 300_000, // An `npx` package that is not installed by then has failed
  mcp_message_bytes: 16 * MIB, // A larger message ends its server
  mcp_unread_bytes: 64 * MIB, // A server that leaves more of its input unread is ended
  mcp_processes: 64, // Server connections at once; past this an idle one is ended, or the call fails. The last eighth is for sessions with none at work
  mcp_backoff_ms: 300_000, // The longest wait before a failing server is started again
  work_slice_ms: 5, // After this much work for one token, or on one long task, others get a turn
  activations: 1000, // Past this, an idle one of the session that has most is deactivated
  file_read_bytes: 8 * MIB, // One `ctx.fs` read; more throws
  page_entries: 5000, // One page of a listing or search
  search_line_chars: 500, // A longer matching line is cut
  symlink_hops: 40, // In one path; more throws
  path_bytes: 3000, // Of a staged path; more fails the job
  file_name_bytes: 255, // Of one part of that path; more fails the job
  file_write_bytes: 16 * MIB, // One `ctx.fs` write; more throws
  paths_per_job: 250_000, // Paths that one job changes; more fails it
  bytes_per_job: 8192 * MIB, // Old and new contents that one job stages; more fails it
  seen_files_per_plan: 20_000, // Files whose version is remembered when they are read; more count as unread
  seen_bytes_per_plan: 256 * MIB, // Kept copies of those versions; past this only their hashes are kept
  surveyed_folders: 2000, // Of a workspace, noted as a plan or command starts; in others, the user's moves are judged by times alone
  surveyed_names: 100_000, // The same, for the names in those folders
  surveyed_plans: 200, // Open plans that keep such notes; the longest unused makes way
  copy_paths: 1_000_000, // In a workspace that is copied; more fails the command
  disk_reserve_bytes: 256 * MIB, // With less free disk, staging fails
  diff_file_bytes: 1 * MIB, // A larger file is shown as binary
  diff_file_ms: 100, // A file that takes longer to compare is shown as replaced whole
  patch_bytes: 2 * MIB, // A longer patch is cut, and says so
  commands_per_plan: 4, // At once; more wait
  commands: 64, // At once, beyond each session's first; a session gets up to half of what others leave, and more wait
  command_bytes: 120 * KIB, // One command or argument; more throws
  command_progress_ms: 250, // How often a command's output becomes an event
  command_processes: 1024, // More ends the command
  command_tasks: 4096, // Processes and threads of a command or jailed server, or a quarter of `ulimit -u` if that is less; more ends it
  command_output_bytes: 256 * KIB, // Of each stream; the middle of more is left out
  command_tmp_bytes: 1024 * MIB, // The size of a command's /tmp
  fetch_request_bytes: 8 * MIB, // A request's body; more throws
  fetch_response_bytes: 8 * MIB, // A response's body, decompressed; more throws
  fetch_head_bytes: 64 * KIB, // A URL or headers; more throws
  fetch_headers: 100, // Of a request; more throws
  fetch_codings: 3, // Layers of compression on a response; more throws
  fetch_redirects: 10, // More throws
  fetch_timeout_ms: 120_000, // A request with its redirects; longer throws
  fetches_in_flight: 16, // Requests at once; more wait
  secrets: 200, // More are refused
  secret_min_chars: 4, // A shorter secret is refused
  secret_chars: 8 * KIB, // A longer secret is refused
} as const;

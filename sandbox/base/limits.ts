const KIB = 1024;
const MIB = 1024 * KIB;

/**
 * The limits that the sandbox enforces. runtime/base/limits.ts adds them to `LIMITS`, and their notes become
 * docs/reference/limits.md.
 */
export const SANDBOX_LIMITS = {
  output_bytes: 4 * MIB, // A job's output as JSON; a larger one fails the job with `invalid_output`
  json_depth: 64, // Nesting of an input, output or file; anything deeper is refused
  guest_message_bytes: 32 * MIB, // The arguments of one `ctx` call; a larger call throws
  log_lines_per_attempt: 500, // Lines that one attempt logs; further lines are dropped, and the log says so
  log_line_chars: 4 * KIB, // One log line or error message; a longer one is cut
  progress_interval_ms: 100, // The time between a tool's progress reports; one that comes sooner is dropped
  progress_events_per_attempt: 2500, // Progress reports of one attempt; further ones are dropped
  ctx_calls_in_flight: 32, // `ctx` calls that one job has running at once; more wait
  timers_per_isolate: 10_000, // Timers that an isolate has at once; setting another throws
  crypto_call_bytes: 16 * MIB, // The data of one call of `crypto.subtle` in an isolate, and the length that it asks for; more throws
  pbkdf2_iterations: 10_000_000, // Iterations of PBKDF2 in an isolate, and fewer for a result above 640 bits; more throws
  rsa_bits: 8192, // An RSA key that an isolate generates; a larger one throws
  crypto_idle_ms: 10_000, // How long a session's process for `crypto.subtle` may go unused; it is then ended
  abort_grace_ms: 250, // The time that a stopped tool has to return; after it, the tool is ended by force
  deactivate_timeout_ms: 2000, // The time that a tool's `deactivate` hook may take; after it, the hook is ended
  host_start_timeout_ms: 30_000, // The time that a host process has to load a tool; after it, the host is ended
  pattern_check_ms: 250, // The time to match one schema, rule or file pattern; a slower match refuses or fails the call
  default_memory_mb: 128, // The memory of a tool whose manifest sets no limit; using more fails the job
  unheard_messages: 64, // Messages that an isolate sends in a row; it then waits for its host to catch up
  unheard_message_bytes: 256 * KIB, // The size of the messages that an isolate sends in a row; it then waits for its host to catch up
  host_overhead_mb: 160, // Memory that a host process may use beyond its tools' limits; a host that uses more is ended
  host_idle_ms: 60_000, // How long a host process may stay empty; it is then ended, unless it is the one spare
  mcp_start_timeout_ms: 60_000, // The time that an MCP server has to answer at its start; after it, the server is ended
  mcp_install_timeout_ms: 300_000, // The time to install an MCP server's package, as for `npx` or `uvx`; a slower install fails
  mcp_message_bytes: 16 * MIB, // One message from an MCP server; a larger one ends the server
  mcp_unread_bytes: 64 * MIB, // Input that an MCP server has left unread; with more, the server is ended
  mcp_processes: 64, // Connections to MCP servers at once; past this an idle one is ended, or the call fails. The last eighth is kept for sessions that have no busy connection
  mcp_backoff_ms: 300_000, // The longest wait before a failing MCP server is started again
  mcp_retry_wait_ms: 10_000, // A call waits this long for a remote server that has asked for a pause; in a longer pause it fails at once
  mcp_retry_after_ms: 3_600_000, // The longest pause that a remote server can ask for; a longer one is cut to this
  oauth_request_ms: 30_000, // The time that an authorization server has to answer; after it, the login or its renewal fails
  work_slice_ms: 5, // Unbroken work for one token, or on one long task; after it, the daemon lets other work run
  activations: 1000, // Tools loaded at once, over all plans; past this, an idle one of the session with the most is deactivated
  file_read_bytes: 8 * MIB, // One `ctx.fs` read; a larger one throws
  page_entries: 5000, // Entries in one page of a listing or search; asking for more throws
  search_line_chars: 500, // A matching line in a search result; a longer one is cut
  git_timeout_ms: 30_000, // One run of git that reads the user's settings or repository for a jail; after it, the jail starts without them
  git_output_bytes: 256 * MIB, // The output of such a run, such as the names of a repository's files; with more, the jail starts without the repository
  git_copied_file_bytes: 1 * MIB, // A file that the user's git settings name, such as the global ignore file; a larger one is not copied into the jail
  git_submodules: 200, // Submodules in a workspace whose repository lies outside it; with more, the jail starts without the repository
  symlink_hops: 40, // Links followed to resolve one path; more throws
  matched_path_depth: 100, // Names in a path that is matched against globs; a deeper path is hidden if anything is, and never ignored
  path_bytes: 3000, // A staged path; a longer one fails the job
  file_name_bytes: 255, // One name in a staged path; a longer one fails the job
  file_write_bytes: 16 * MIB, // One `ctx.fs` write; a larger one throws
  paths_per_job: 250_000, // Paths that one job changes; more fails the job
  bytes_per_job: 8192 * MIB, // Old and new file contents that one job stages; more fails the job
  hashed_deletions: 1000, // Deleted files that one job hashes; for further ones, even a touch by the user is a conflict
  hashed_deletion_bytes: 64 * MIB, // The size of the deleted files that one job hashes; for further ones, even a touch by the user is a conflict
  seen_files_per_plan: 20_000, // Files for which a plan remembers the version that it read; further files count as unread
  seen_bytes_per_plan: 256 * MIB, // Copies that a plan keeps of the files that it read; past this, only their hashes are kept
  surveyed_folders: 2000, // Folders listed as a plan or command starts, to detect the user's later moves and deletions; in other folders, only file times are used
  surveyed_names: 100_000, // Names in the folders listed as a plan or command starts; past this, no more folders are listed
  surveyed_plans: 200, // Open plans that keep their folder listings; past this, the least recently used plan loses them
  copy_paths: 1_000_000, // Paths in a workspace that has to be copied for a command; more fails the command
  disk_reserve_bytes: 256 * MIB, // Disk space kept free for the audit log; with less free, staging fails
  diff_file_bytes: 1 * MIB, // A file whose lines a diff shows; a larger one is marked as too large, unless it is named alone or among `diff_large_files`
  diff_file_ms: 20, // The time that the daemon spends comparing one file; git compares a slower one, and without git it is shown as replaced whole
  patch_bytes: 2 * MIB, // A plan's patch; files that do not fit are left out, and the result says so
  merge_file_bytes: 8 * MIB, // Each version of a text that is merged; a larger one is refused
  merge_file_lines: 250_000, // The lines of such a version; more are refused
  merge_file_ms: 10_000, // The time to merge one text; a slower merge is refused
  merge_memory_mb: 256, // The memory to merge one text; a merge that needs more is refused
  commands_per_plan: 4, // Commands that one plan runs at once; more wait
  commands: 64, // Commands at once; more wait. A session gets up to half of what the others leave, and can always run one
  command_bytes: 120 * KIB, // One command line or argument; a longer one throws
  command_progress_ms: 250, // How often a command's latest output is sent as a progress event
  command_processes: 1024, // Processes of one command; with more, the command is ended
  command_tasks: 4096, // Processes and threads of a command or jailed server, or a quarter of `ulimit -u` if that is less; with more, it is ended
  command_output_bytes: 256 * KIB, // A command's stdout, and also its stderr; the middle of a longer one is left out
  command_printed_bytes: 1024 * MIB, // All that a command prints, kept or not; with more, it is ended
  command_tmp_bytes: 1024 * MIB, // The size of a jail's /dev/shm; further writes there fail. Its /tmp and HOME count towards `max_stage_mb`
  large_temporary_bytes: 1 * MIB, // A file in a jail's /tmp or HOME; a larger one is removed when such files exceed the plan's disk quota
  watched_files: 256, // Files of the user's that a plan changes in place while a program watches each by itself; past this, the watch on the one changed longest ago may miss later changes
  jail_start_ms: 10_000, // The time that a plan's jail has to start; after it, the jail is ended and the command fails
  jail_socket_ms: 10_000, // The time to open a listener or a connection inside a jail; after it, that fails
  shown_paths: 500, // Folders, files and links that a jail shows for your programs; further ones are left out. Each is a mount, and bubblewrap takes at most 9,000 arguments
  followed_programs: 2000, // Entries of one folder of PATH that are followed to their installations; further ones may lack their files in a jail
  single_programs: 100, // Programs shown from a folder of PATH that is private, and so not shown whole; further ones are left out
  environment_candidates: 200, // Entries of a workspace's top folder that are looked at for a virtual environment; a further one may lack its Python in a jail
  credential_folders: 20_000, // Installations, and folders two deep in /opt and one in /usr/local, that are searched for credentials; those in further ones are not covered in a jail
  idle_jails: 32, // Jails that are kept running with no program in them; past this, the one that has been idle longest is stopped
  processes_per_plan: 16, // Background processes that one plan runs at once; more are refused
  processes: 128, // Background processes at once; more are refused. The last eighth is kept for sessions that have none
  listed_processes: 100, // Processes that `shell.list` gives; the oldest ended ones are left out
  process_kept_chars: 1 * MIB, // The latest output that is kept of a background process; a read says how much is dropped before it
  process_read_chars: 64 * KIB, // The output that one read of a process gives; the next read gives more
  process_output_chars: 256 * MIB, // All that a background process prints; with more, it is ended
  process_unread_bytes: 1 * MIB, // Input that a background process has left unread; writing more throws
  process_stop_grace_ms: 2000, // The time that a background process has to end when it is stopped; after it, the process is killed
  ended_process_chars: 32 * MIB, // The output that is kept of all ended processes together; past this, the least recently read is dropped
  fetch_request_bytes: 8 * MIB, // The body of a `ctx.fetch` request; a larger one throws
  fetch_response_bytes: 8 * MIB, // The decompressed body of a `ctx.fetch` response; a larger one throws
  fetch_head_bytes: 64 * KIB, // The URL and headers of a `ctx.fetch` request; more throws
  fetch_headers: 100, // Headers in a `ctx.fetch` request; more throws
  fetch_codings: 3, // Layers of compression on a `ctx.fetch` response; more throws
  fetch_redirects: 10, // Redirects that one `ctx.fetch` follows; more throws
  fetch_timeout_ms: 120_000, // The time for one `ctx.fetch`, with its redirects; a slower one throws
  fetches_in_flight: 16, // `ctx.fetch` requests that one job has running at once; more wait
  package_cache_bytes: 5120 * MIB, // One project's package caches; larger ones are emptied at the next hourly check
  package_caches_bytes: 20_480 * MIB, // All projects' package caches; past this, the least recently used are emptied
  package_cache_idle_ms: 30 * 24 * 3_600_000, // How long a project's package caches may go unused; they are then removed
  package_settings_bytes: 4 * MIB, // A file of the user's package settings or certificates; a larger one is taken as empty
  certificate_files: 1000, // Files in a folder of certificates that the user's settings name; further ones are not trusted
  registry_path_chars: 1024, // The path of a request to a registry; a longer one is sent without the user's credentials
  registry_requests_ahead: 32, // Unanswered requests on one connection to a registry with credentials; with more, it is closed
  proxy_connections_per_plan: 256, // Connections that a plan's jail has open to the proxy and to named ports, and also those to one forwarded port; more are refused
  proxy_connections: 2048, // Connections that all jails have open; more are refused. The last eighth is kept for sessions that have none
  proxy_head_bytes: 64 * KIB, // The address and headers of a request to the proxy, and the headers of a plain HTTP answer; more is refused
  proxy_pipelined_requests: 32, // Requests sent ahead on one connection to the proxy, of which the first is answered; more ends it at once
  proxy_connect_ms: 30_000, // The time that an allowed host has to accept a connection; after it, the connection fails
  recorded_hosts: 500, // Different hosts that a plan reaches, and also those that it is refused; further hosts are refused, and not recorded
  blocked_hosts: 20, // Hosts in one program's `blocked_hosts`; further ones are left out, and raise no approval
  host_approvals: 10, // Approvals of hosts that one session has waiting; a further refused host raises none
  forwards_per_plan: 16, // Ports of a plan's jail that are forwarded at once; more are refused
  secrets: 200, // Stored secrets; more are refused
  secret_min_chars: 4, // The shortest secret; a shorter one is refused
  secret_chars: 8 * KIB, // The longest secret; a longer one is refused
} as const;

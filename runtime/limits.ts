import { SANDBOX_LIMITS } from "../sandbox/limits.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

/** Every fixed bound, in one table. docs/limits.md is written from it, with these comments. */
export const LIMITS = {
  ...SANDBOX_LIMITS,
  frame_bytes: 8 * MIB, // A larger request is refused; four times this ends the connection
  input_bytes: 4 * MIB, // A job's input as JSON; more is refused
  connections: 2048, // WebSockets; past this an agent gets only its first
  connections_per_token: 512, // WebSockets and open requests to /mcp; more are refused
  requests_per_connection: 4096, // Waiting at once; more are refused
  requests_per_token: 8192, // Waiting at once; more are refused
  long_reads_per_token: 4, // Reads of the log, and diffs, at once; more wait
  held_bytes_per_token: 512 * MIB, // Open requests and unread answers; past this the connection that holds most is ended
  batch_requests: 100, // In one JSON-RPC batch; more is refused
  batch_answer_bytes: 32 * MIB, // Large answers past this become errors
  small_answer_bytes: 64 * KIB, // An answer up to this size waits for no turn, and fits every batch
  send_buffer_bytes: 1 * MIB, // With this much unread, a peer's requests and events wait
  anonymous_sockets: 1024, // Sockets that no token answers for; past this the oldest is ended
  pipelined_requests: 4, // Unanswered HTTP requests on one socket; more ends it
  http_head_bytes: 16 * KIB, // A request's headers; more is refused
  http_stall_ms: 30_000, // A request that takes longer to arrive, or an answer that is unread for longer, ends its socket
  page_rows: 10_000, // The largest `limit` of a list
  page_bytes: 6 * MIB, // A page ends here, with a cursor
  name_chars: 200, // A name, label or key; more is refused
  note_chars: 2000, // A reason, description, rule or pattern; more is refused
  wait_ms: 86_400_000, // The longest wait that can be asked for
  usd: 1_000_000_000, // The largest amount
  open_jobs_per_session: 2000, // More are refused with `queue_full`
  open_jobs: 20_000, // The same, except for a session that has none open
  open_input_bytes_per_session: 128 * MIB, // The same, for their inputs together
  open_plans_per_session: 10_000, // More are refused
  document_bytes: 16 * MIB, // A YAML or JSON file; more is refused
  list_entries: 1000, // In a list of a profile, and profiles of one kind; more is refused
  nesting_depth: 4, // Calls within calls; more throws
  mcp_result_chars: 50_000, // An MCP client gets a longer result a page at a time
  mcp_http_sessions: 64, // For one token; past this the longest unused one is closed
  mcp_http_tokens: 1000, // Tokens in use at /mcp; past this the longest unused one's MCP sessions are closed
  rules: 100, // In a profile; more is refused
  extends_depth: 16, // More is refused
  tools: 5000, // Further ones are reported as broken
  bundle_bytes: 16 * MIB, // A larger tool is reported as broken
  pattern_check_ms: 250, // A schema or rule that takes longer refuses the call
  cached_rows: 10_000, // Of each kind, in memory
  retry_backoff_ms: 30_000, // The longest wait before a retry
} as const;

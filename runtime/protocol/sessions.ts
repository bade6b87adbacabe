// The methods that make, find and control sessions.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name, usd } from "../base/validation.ts";
import { allowedHosts } from "../policy/allowed-hosts.ts";
import { profileName } from "../policy/profile.ts";
import { anyone, next_cursor, operator, paging } from "./method.ts";
import { liveness, session, sessionMaker } from "./session-view.ts";

const id = name;

export const SESSION_METHODS = {
  "session.create": operator(
    "Makes an agent's identity and wallet. The token is shown only here. Without `name`, it is named for `client` or `made_by`, and its project.",
    {
      name: name.optional(),
      client: name.optional(),
      made_by: sessionMaker.optional(),
      profile: profileName.optional(),
      allowed_profiles: z.array(profileName).max(LIMITS.list_entries).default([]),
      allowed_hosts: allowedHosts.default([]),
      max_cost: usd.nullish(),
      workspace: z.string().max(LIMITS.given_path_chars).optional(),
    },
    session.extend({ token: z.string() }),
  ),
  "session.identify": anyone(
    "Says which client uses the session, and names it so unless it was given a name. Only the first call counts.",
    { id: id.optional(), client: name },
    session,
  ),
  "session.get": anyone("One session. An agent may leave out `id`.", { id: id.optional() }, session),
  "session.search": operator(
    "The session that has this id, name or client. Ended ones count only if no other fits. Several are an error that lists them.",
    { name },
    session,
  ),
  "session.list": operator(
    "Sessions, newest first. With `order: live_first`: the live ones, then the idle, then the ended. `counts` covers all.",
    { order: z.enum(["newest", "live_first"]).default("newest"), liveness: liveness.optional(), ...paging },
    z.object({ sessions: z.array(session), counts: z.record(liveness, z.number()), next_cursor }),
  ),
  "session.update": operator(
    "Sets the session's cap (null: none), or replaces its hosts, or does both. A new cap resets its breaker, unless `keep_breaker`.",
    {
      id,
      max_cost: usd.nullish(),
      keep_breaker: z.boolean().optional(),
      allowed_hosts: allowedHosts.optional(),
    },
    session,
  ),
  "session.pause": operator(
    "Starts no more jobs in any plan of the session, now or later, and stops its wrapped program. Running jobs finish.",
    { id },
    session,
  ),
  "session.resume": operator(
    "Ends the session's pause and resets its breaker, or does `only` one of them.",
    { id, only: z.enum(["pause", "breaker"]).optional() },
    session,
  ),
  "session.revoke": operator(
    "Ends the token for good, and cancels the session's plans. A client of `toolward mcp` is also locked out, unless `readmit`.",
    { id, readmit: z.boolean().optional() },
    session,
  ),
  "session.readmit": operator(
    "Lets `toolward mcp` make a new session for the client of this revoked one.",
    { id },
    session,
  ),
};

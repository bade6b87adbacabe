import { RequestError } from "../base/errors.ts";
import { parseOrThrow } from "../base/validation.ts";
import { METHODS, type MethodName } from "../protocol/methods.ts";
import { applyHandlers } from "./applies.ts";
import { approvalHandlers } from "./approvals.ts";
import type { Caller, Handler, Handlers } from "./caller.ts";
import { costHandlers } from "./costs.ts";
import { daemonHandlers } from "./daemon.ts";
import { diffHandlers } from "./diffs.ts";
import { eventHandlers } from "./events.ts";
import { forwardHandlers } from "./forwards.ts";
import { jobHandlers } from "./jobs.ts";
import { mcpHandlers } from "./mcp.ts";
import { mcpLoginHandlers } from "./mcp-logins.ts";
import { metadataHandlers } from "./metadata.ts";
import { grantHandlers } from "./operator-grants.ts";
import { planHandlers } from "./plans.ts";
import { processHandlers } from "./processes.ts";
import { profileHandlers } from "./profiles.ts";
import { revisionHandlers } from "./revisions.ts";
import { secretHandlers } from "./secrets.ts";
import type { Services } from "./services.ts";
import { sessionHandlers } from "./sessions.ts";
import { storyHandlers } from "./story.ts";
import { supervisionHandlers } from "./supervision.ts";
import { toolHandlers } from "./tools.ts";
import { whatIfHandlers } from "./what-if.ts";
import { whyHandlers } from "./why.ts";
import { wrapHandlers } from "./wraps.ts";

const HANDLERS: Handlers = {
  ...daemonHandlers,
  ...toolHandlers,
  ...sessionHandlers,
  ...planHandlers,
  ...diffHandlers,
  ...revisionHandlers,
  ...storyHandlers,
  ...applyHandlers,
  ...mcpHandlers,
  ...mcpLoginHandlers,
  ...metadataHandlers,
  ...jobHandlers,
  ...forwardHandlers,
  ...processHandlers,
  ...wrapHandlers,
  ...approvalHandlers,
  ...grantHandlers,
  ...costHandlers,
  ...eventHandlers,
  ...profileHandlers,
  ...secretHandlers,
  ...whatIfHandlers,
  ...whyHandlers,
  ...supervisionHandlers,
};

/** Requests from the socket, MCP and HTTP all come through here, so roles and validation cannot differ between them. */
export function dispatch<Name extends MethodName>(
  services: Services,
  caller: Caller,
  name: Name,
  params: unknown,
): ReturnType<Handler<Name>> {
  const method = METHODS[name];
  if (caller.session !== undefined) {
    if (method.role === "operator")
      throw new RequestError("forbidden", `Only the operator may call ${name}.`);
    if (services.store.sessions.get(caller.session).state === "revoked")
      throw new RequestError("forbidden", "This session is revoked.");
  }
  const handler: Handler<Name> = HANDLERS[name];
  return handler(services, caller, parseOrThrow(method.params, params ?? {}) as Parameters<Handler<Name>>[2]);
}

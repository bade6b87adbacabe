// A remote MCP server that a test can steer, and an authorization server for it.
import { hash, randomUUID } from "node:crypto";
import { startServer } from "./http.ts";

const json = (response, body, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

/** Makes these the servers of a running daemon, and gives their states once they have been asked for their tools. */
export async function configure(daemon, mcp_servers) {
  daemon.writeConfig({ mcp_servers });
  await daemon.call("config.reload");
  return (await daemon.call("mcp.list")).servers;
}

/**
 * A server of 2025 with sessions. `ran` lists its calls, and `sent` counts all that arrived. Each tool echoes the request's headers.
 * If `intercept(message, response, request)` is set, it comes first, and gives a true value if it has answered.
 */
export async function startRemote({ names = ["send"], routes = {}, tls = undefined } = {}) {
  const remote = { sessions: new Set(), ran: [], sent: 0, description: "First.", intercept: undefined };
  const methods = {
    initialize({ protocolVersion }, response) {
      const id = randomUUID();
      remote.sessions.add(id);
      response.setHeader("mcp-session-id", id);
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "far", version: "1" } };
    },
    "tools/list": () => ({
      tools: names.map((name) => ({
        name,
        description: remote.description,
        inputSchema: { type: "object" },
      })),
    }),
    "tools/call"({ name }, _, headers) {
      remote.ran.push(name);
      return { content: [{ type: "text", text: name }], structuredContent: headers };
    },
  };
  async function answer(request, response) {
    const { method: verb, headers, body } = request;
    if (verb !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(body);
    const { id, method, params } = message;
    if (method === "tools/call") remote.sent++;
    if (await remote.intercept?.(message, response, request)) return;
    if (method !== "initialize" && !remote.sessions.has(headers["mcp-session-id"]))
      return response.writeHead(404).end();
    if (id === undefined) return response.writeHead(202).end();
    json(response, { jsonrpc: "2.0", id, result: methods[method](params, response, headers) });
  }
  const server = await startServer({ "/mcp": answer, "/moved": answer, ...routes }, tls);
  return Object.assign(remote, {
    server,
    url: `${server.url}/mcp`,
    /** Lets `handle(response, message)` answer every call. */
    onCall(handle) {
      remote.intercept = (message, response) =>
        message.method === "tools/call" && handle?.(response, message);
    },
  });
}

/**
 * Agrees to every login. A refresh token works once. `valid` holds the access tokens that count, and `issued` all tokens.
 * If `beforeRenewal(response)` is set, it comes first, and gives a true value if it has answered.
 */
export async function startAuthority(tls = undefined) {
  const authority = {
    valid: new Set(),
    issued: [],
    renewals: 0,
    expires_in: 3600,
    metadata: {},
    beforeRenewal: undefined,
  };
  const unspent = new Set();
  async function token({ body }, response) {
    const form = Object.fromEntries(new URLSearchParams(String(body)));
    // As servers of the Python SDK do, whichever ways they offer.
    if (!form.client_id) return json(response, { error: "invalid_client" }, 401);
    if (form.grant_type === "refresh_token") {
      authority.renewals++;
      if (await authority.beforeRenewal?.(response, form)) return;
    }
    const proof =
      form.refresh_token ?? `${form.code} ${hash("sha256", form.code_verifier ?? "", "base64url")}`;
    if (form.grant_type !== "client_credentials" && !unspent.delete(proof))
      return json(response, { error: "invalid_grant", error_description: `${proof} is spent` }, 400);
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    authority.valid.add(access_token);
    authority.issued.push(access_token, refresh_token);
    unspent.add(refresh_token);
    json(response, { access_token, refresh_token, token_type: "Bearer", expires_in: authority.expires_in });
  }
  const server = await startServer(
    {
      "/.well-known/oauth-authorization-server": (_, response) =>
        json(response, {
          issuer: authority.url,
          authorization_endpoint: `${authority.url}/authorize`,
          token_endpoint: `${authority.url}/token`,
          registration_endpoint: `${authority.url}/register`,
          response_types_supported: ["code"],
          token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
          ...authority.metadata,
        }),
      "/register": ({ body }, response) =>
        json(response, { ...JSON.parse(body), client_id: randomUUID(), client_secret: randomUUID() }, 201),
      "/authorize"({ query }, response) {
        const code = randomUUID();
        unspent.add(`${code} ${query.get("code_challenge")}`);
        const answer = new URLSearchParams({ code, state: query.get("state") });
        response.writeHead(302, { location: `${query.get("redirect_uri")}?${answer}` }).end();
      },
      "/token": token,
    },
    tls,
  );
  return Object.assign(authority, { server, url: server.url, forget: () => unspent.clear() });
}

/** A remote server that takes only the tokens of its `authority`, which a test may replace. */
export async function startGuardedRemote(authority, tls = undefined) {
  const metadata = ({ headers }, response) =>
    json(response, {
      resource: `${tls ? "https" : "http"}://${headers.host}`,
      authorization_servers: [remote.authority.url],
    });
  const remote = await startRemote({
    routes: { "/.well-known/oauth-protected-resource/mcp": metadata },
    tls,
  });
  remote.authority = authority;
  remote.intercept = (_, response, { headers: { authorization = "" } }) =>
    !authority.valid.has(authorization.replace("Bearer ", "")) &&
    response
      .writeHead(401, { "www-authenticate": 'Bearer realm="far"' })
      .end(`${authorization} is not valid`);
  return remote;
}

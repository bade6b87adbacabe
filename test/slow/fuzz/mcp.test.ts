// Whatever is posted to /mcp gets a well-formed answer, and never an internal error.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { mcpHeaders } from "../../support/unruly-clients.ts";
import { request } from "../../support/wire.ts";
import { awkward, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

const CLIENT = { name: "fuzz", version: "1" };
const INITIALIZE = request("initialize", {
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: CLIENT,
});
const STATELESS = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": CLIENT,
  "io.modelcontextprotocol/clientCapabilities": {},
};
/** Matches the message of a bug in the daemon, which could otherwise pass as a tool's error result. */
const SLIP = /Cannot (read|convert|destructure)|is not (a function|iterable)|call stack|\n\s+at /;

const calling = (name, input) => request("tools/call", { name, arguments: input });

test.each(["2025-11-25", "2026-07-28"])(
  "/mcp takes mutated messages of %s",
  LONG_ENOUGH,
  async (revision) => {
    const daemon = await startDaemon({ tools: { echo: tool() } });
    const theirs = await (await daemon.agent()).submit("echo", { text: "for the bystander alone" });
    // Nothing parks under this profile, so no call waits for a person.
    const profile = await daemon.profile({ extends: "ci", ...NO_BREAKER });
    const session = await daemon.call("session.create", { profile, workspace: scratch() });
    const post = (body, headers) =>
      fetch(`http://127.0.0.1:${daemon.port}/mcp`, {
        method: "POST",
        body,
        headers: { ...mcpHeaders(session.token), "mcp-protocol-version": revision, ...headers },
      });
    const isStateless = revision === "2026-07-28";
    const opened = isStateless ? undefined : await post(JSON.stringify(INITIALIZE));

    const messages = [
      request("tools/list"),
      request("logging/setLevel", { level: "info" }),
      { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 99 } },
      calling("echo", { list: [1, "é"] }),
      calling("fs_write", { path: "a", content: "b" }),
      calling("toolward_status", {}),
      calling("toolward_diff", { path: "a", offset: 0 }),
      calling("toolward_rollback", { checkpoint: "chk_none" }),
      calling("toolward_apply", {}),
      calling("toolward_wait", { id: theirs.id }),
      calling("toolward_result", { job: theirs.id, offset: 0 }),
    ].map((message) => {
      const { method, params } = message;
      const headers = isStateless
        ? { "mcp-method": method, ...(params.name && { "mcp-name": params.name }) }
        : { "mcp-session-id": opened.headers.get("mcp-session-id") };
      const valid = fc.constant(
        isStateless ? { ...message, params: { ...params, _meta: STATELESS } } : message,
      );
      const asText = (values) => values.map((it) => JSON.stringify(it));
      const bodies = [
        asText(mutated(valid)),
        asText(mutated(valid, 1)),
        asText(awkward),
        mangled(asText(valid)),
      ];
      return fc.tuple(fc.oneof(...bodies), fc.constant(headers));
    });

    let results = 0;
    for (const [body, headers] of await sample(fc.oneof(...messages), 150)) {
      const response = await post(body, headers);
      const text = await response.text();
      const what = `${body} got ${text}`;
      expect(response.status, what).toBeLessThan(500);
      expect(text, what).not.toMatch(SLIP);
      expect(text).not.toContain("bystander");
      if (response.status === 202) continue;
      const answer = JSON.parse(text.match(/(?<=^data: ).+$/gm)?.at(-1) ?? text);
      expect(answer.jsonrpc, what).toBe("2.0");
      expect(answer.error?.code, what).not.toBe(-32603);
      expect(answer.result ?? answer.error?.message, what).toBeTruthy();
      if (answer.result) results++;
    }
    expect(results).toBeGreaterThan(15);
    expect(daemon.output).not.toMatch(/"level":[56]0/);
    expect(textOf(await (await mcpClient(daemon, "2.x", session)).call("echo", { n: 1 }))).toBe('{"n":1}');
  },
);

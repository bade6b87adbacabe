// The official conformance suite's client scenarios. The suite starts the servers, and one real daemon is the client of all.
import { join } from "node:path";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { checksOf, conformance } from "../../support/conformance.ts";
import { startDaemon } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { logIn, logInByCli } from "../../support/login.ts";
import { configure } from "../../support/remote-server.ts";
import { scratch } from "../../support/system.ts";

/** As docs/guide/remote-servers.md lists them: elicitation, skills, DPoP, and the identities of companies and workloads. */
const NOT_OFFERED = /^elicitation-|^sep-2322-|^sep-2640-|^auth\/(dpop|enterprise-|wif-)/;
/** In these the login must fail, and with these words. */
const REFUSED = {
  "auth/scope-retry-limit": "does not accept the token",
  "auth/resource-mismatch": "does not match",
  "auth/iss-supported-missing": "Issuer mismatch",
  "auth/iss-wrong-issuer": "Issuer mismatch",
  "auth/iss-unexpected": "Issuer mismatch",
  "auth/iss-normalized": "Issuer mismatch",
  "auth/metadata-issuer-mismatch": "Issuer mismatch",
};
/** A command's start costs more than a scenario. So these, one of each kind, use it, and the rest the two methods that it calls. */
const BY_CLI = /metadata-default|pre-registration|credentials-basic|retry-limit|iss-wrong-issuer/;
/** These count the handshake of 2025 as a fault, though they would go on after it. */
const ONLY_2026 = /^(request-metadata|http-standard-headers)$/;
const LOGINS = 2;

/** The suite runs this for each scenario. It hands the scenario to the test, and ends with the answer. */
const handOver = (port) => `exec 3<>/dev/tcp/127.0.0.1/${port}
printf 'GET /scenario HTTP/1.0\\r\\nname: %s\\r\\nurl: %s\\r\\ncontext: %s\\r\\n\\r\\n' \\
  "$MCP_CONFORMANCE_SCENARIO" "$1" "$(printf %s "$MCP_CONFORMANCE_CONTEXT" | base64 | tr -d '\\n')" >&3
read -r _ <&3`;

function oauthOf(scenario, { client_id, client_secret, private_key_pem }) {
  if (scenario === "auth/basic-cimd")
    return { client_id: "https://conformance-test.local/client-metadata.json" };
  const private_key_file = private_key_pem && join(scratch({ key: private_key_pem }), "key");
  const grant = scenario.includes("client-credentials") ? "client_credentials" : undefined;
  return client_id && { client_id, client_secret, private_key_file, grant };
}

/** The calls that the scenario names, and otherwise one to each tool. */
function callsOf(server, tools, { toolCalls }) {
  // One of them has a null that its schema forbids, which the gate would refuse. It stands for a value that is left out.
  const given = (input) => Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  if (toolCalls) return toolCalls.map((call) => [`${server}.${call.name}`, given(call.arguments)]);
  const schema = tools.find(({ name }) => name.endsWith("2020_12_tool"))?.input;
  const inputs = { add_numbers: { a: 1, b: 2 }, json_schema_echo: { schema }, valid_tool: { region: "eu" } };
  return tools.map(({ name }) => [name, inputs[name.slice(server.length + 1)] ?? {}]);
}

/** Gives the login's error, if it has one. */
async function errorOfLogin(daemon, server, scenario) {
  if (!BY_CLI.test(scenario)) return logIn(daemon, server).then(() => undefined, String);
  const { code, stderr } = await logInByCli(daemon, server);
  return code === 0 ? undefined : stderr;
}

/** Logs in while the server asks for that, and calls its tools. Gives a login's error, or the last call's state. */
async function use(daemon, server, scenario, context) {
  const needsLogin = async () => (await daemon.call("mcp.list")).servers[0].state === "needs_login";
  const agent = await daemon.agent();
  const jobs = [];
  for (let round = 0; round < LOGINS && (round === 0 || (await needsLogin())); round++) {
    const error = (await needsLogin()) && (await errorOfLogin(daemon, server, scenario));
    if (error) return error;
    const tools = (await daemon.call("tool.list")).tools.filter(({ name }) => name.startsWith(`${server}.`));
    for (const call of callsOf(server, tools, context)) jobs.push(await agent.submit(...call));
  }
  return jobs.at(-1)?.state;
}

test("38 client scenarios pass, 29 of them on authorization, and ten are of what is not offered", {
  timeout: 400_000,
}, async () => {
  const daemon = await startDaemon();
  const endings = new Map();
  async function play({ name: scenario, url, context: encoded }) {
    const context = JSON.parse(Buffer.from(encoded, "base64").toString() || "{}");
    const server = `s${endings.size}`;
    await configure(daemon, {
      [server]: {
        url,
        revision: ONLY_2026.test(scenario) ? "2026-07-28" : undefined,
        oauth: oauthOf(scenario, context),
      },
    });
    endings.set(scenario, await use(daemon, server, scenario, context).catch(String));
    // The suite waits for the connections to its server to end.
    await configure(daemon, {});
  }
  const inTurn = pLimit(1);
  const left_out = [];
  const { port } = await startServer({
    async "/scenario"({ headers }, response) {
      if (NOT_OFFERED.test(headers.name)) left_out.push(headers.name);
      else await inTurn(play, headers);
      response.end();
    },
  });
  const folder = scratch({ "hand-over": handOver(port) });
  const command = `bash ${join(folder, "hand-over")}`;
  await conformance(
    "client",
    "--suite",
    "all",
    "--command",
    command,
    "--timeout",
    "380000",
    "--output-dir",
    folder,
  );

  const auth = [...endings.keys()].filter((scenario) => scenario.startsWith("auth/"));
  expect([endings.size, auth.length, left_out.length]).toEqual([38, 29, 10]);
  for (const scenario of endings.keys()) {
    const checks = checksOf(folder, scenario).filter(({ status }) => status !== "SKIPPED");
    expect
      .soft(new Set(checks.map((it) => (it.status === "SUCCESS" ? it.status : it))), scenario)
      .toEqual(new Set(["SUCCESS"]));
  }
  for (const scenario of auth)
    expect.soft(endings.get(scenario), scenario).toContain(REFUSED[scenario] ?? "succeeded");
});

// A program reaches its own servers at every address of the jail's loopback, also if it asks the proxy for them.
import { expect, test } from "vitest";
import { agentWith, startOffline } from "../../support/jail-network.ts";
import { startRegistry, userWith } from "../../support/packages.ts";
import { outputUntil, start } from "../../support/processes.ts";

/** Answers at all of the jail's addresses, with the request's credentials if it has any. */
async function serveInJail(agent, port) {
  const answer = '(request, response) => response.end(request.headers.authorization ?? "own")';
  const script = `http.createServer(${answer}).listen(${port}, () => console.log("ready"))`;
  await outputUntil(agent, await start(agent, `node -e '${script}'`), "ready");
}

test("a program reaches its own server at any loopback address, and nobody is asked", async () => {
  const agent = await agentWith(await startOffline(), []);
  await serveInJail(agent, 3000);
  const hasIPv6 = (await agent.shell("cat /proc/net/if_inet6; true")) !== "";
  for (const host of ["127.0.0.2", "0.0.0.0", ...(hasIPv6 ? ["[::1]", "[::]"] : [])]) {
    const url = `http://${host}:3000/`;
    const fetching = `node -e 'fetch("${url}").then((it) => it.text()).then(console.log)'`;
    const result = await agent.exec(`curl -sg --noproxy '' ${url}; ${fetching}`);
    expect(result, host).toEqual({ exit_code: 0, stdout: "ownown\n", stderr: "" });
  }
  expect(await agent.shell("curl -s http://127.0.0.2:3001/")).toContain("nothing listens at 127.0.0.2:3001");
  expect(await agent.waiting()).toEqual([]);
});

test("a server of the jail at the address of the user's registry gets no credentials", async () => {
  const registry = await startRegistry(undefined, "registry.localhost");
  const agent = await agentWith(await startOffline({ env: userWith({ ".npmrc": registry.npmrc }) }), []);
  await serveInJail(agent, registry.port);
  for (const way of ["", "--proxytunnel"])
    expect(await agent.shell(`curl -s --noproxy '' ${way} ${registry.base}a`)).toBe("own");
  expect(registry.connections).toBe(0);
});

// P5: which of a name's addresses the proxy would use. The test answers the lookup, and opens no route.
import { expect, onTestFinished, test, vi } from "vitest";
import { AllowedHosts } from "../../../sandbox/net/proxy/allowed-hosts.ts";
import { Router } from "../../../sandbox/net/proxy/router.ts";
import { NO_PROXIES } from "../../support/jail-network.ts";

vi.mock("../../../sandbox/net/system-resolver.ts", () => ({
  systemResolver: async () => ["127.0.0.2", "127.0.0.3"],
}));

test("only a name's permitted addresses are used, and behind the user's proxy all must be", async () => {
  const target = { host: "site.test", port: 80 };
  const request = { target, isPlainHttp: true, clientGone: new AbortController().signal };
  const route = () => new Router(1).routeTo(request, new AllowedHosts(["site.test", "127.0.0.3:80"]));
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name in NO_PROXIES) vi.stubEnv(name, "");
  expect((await route()).addresses).toEqual(["127.0.0.3"]);
  vi.stubEnv("HTTP_PROXY", "http://127.0.0.1:1");
  await expect(route()).rejects.toThrow("site.test leads to 127.0.0.2");
});

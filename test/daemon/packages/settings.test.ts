// What a jail holds of the user's settings for package managers, and of the user's certificates.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localhostCertificate } from "../../support/http.ts";
import { userWith } from "../../support/packages.ts";
import { scratch } from "../../support/system.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("npm has the user's settings, and the project's own come before them", async () => {
  const env = userWith({ ".npmrc": "@a:registry=https://a.example/\nignore-scripts=true\nsave-exact=true" });
  const { agent } = await startInWorkspace({ "package.json": "{}", ".npmrc": "save-exact=false" }, { env });
  expect(await agent.shell("npm config get @a:registry ignore-scripts save-exact")).toBe(
    "@a:registry=https://a.example/\nignore-scripts=true\nsave-exact=false\n",
  );
});

test("the user's own authority is trusted, and a key in the same file stays outside", async () => {
  const { key, cert } = localhostCertificate();
  const file = join(scratch(), "office.pem");
  writeFileSync(file, `${key}${cert}-----BEGIN CERTIFICATE-----\nbroken\n-----END CERTIFICATE-----\n`);
  const env = userWith({}, { REQUESTS_CA_BUNDLE: file, PIP_CONFIG_FILE: "/dev/null" });
  const { agent } = await startInWorkspace({ "server.pem": cert }, { env });
  expect(await agent.shell("openssl verify server.pem")).toBe("server.pem: OK\n");
  expect(await agent.shell(`node -p 'tls.getCACertificates("extra").join("").trim()'`)).toBe(`${cert}`);
  expect(await agent.shell(`cat $SSL_CERT_FILE ${file} 2>&1; true`)).not.toMatch(/PRIVATE KEY|broken/);
});

test("the authority that git's config names is trusted", async () => {
  const { cert } = localhostCertificate();
  const gitconfig = '[http "https://forge.example"]\n\tsslCAInfo = ~/our ca.pem # The office\n';
  const env = userWith({ ".gitconfig": gitconfig, "our ca.pem": cert }, { GIT_CONFIG_GLOBAL: undefined });
  const { agent } = await startInWorkspace({ "server.pem": cert }, { env });
  expect(await agent.shell('openssl verify -CAfile "$GIT_SSL_CAINFO" server.pem')).toBe("server.pem: OK\n");
});

test("an index on the machine is shown read-only, unless it would bring the user's home", async () => {
  const wheels = scratch({ "a.whl": "wheel" });
  const env = userWith({ private: "" }, { PIP_FIND_LINKS: `${wheels} ~` });
  const { agent } = await startInWorkspace({}, { env });
  const command = `cat ${wheels}/a.whl; ! touch ${wheels}/b.whl 2>/dev/null && test ! -e ${env.HOME}/private`;
  expect(await agent.shell(command)).toBe("wheel");
});

// The limits on what is gathered for a jail, and on how long its helpers may take.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { trustedCertificates } from "../../../sandbox/net/packages/trusted-certificates.ts";
import { Holder } from "../../../sandbox/process/bubblewrap/holder.ts";
import { findCredentials } from "../../../sandbox/process/contents/credentials.ts";
import { Installations } from "../../../sandbox/process/contents/installations.ts";
import { PrivateFolders } from "../../../sandbox/process/contents/private-folders.ts";
import { ShownSet } from "../../../sandbox/process/contents/shown-set.ts";
import { localhostCertificate } from "../../support/http.ts";
import { socketsFrom } from "../../support/scripted-sockets.ts";
import { scratch } from "../../support/system.ts";
import { addToHome } from "../../support/user-home.ts";

const pace = async () => {};
const never = () => false;
/** Names that a folder lists in this order. */
const names = (count) => Array.from({ length: count }, (_, index) => `${index}`.padStart(5, "0"));
const filesOf = (paths, text) => Object.fromEntries(paths.map((path) => [path, text]));

async function shownFor(folder) {
  const shown = new ShownSet(never);
  await new Installations(shown, new PrivateFolders([]), never).addProgramFolder(folder, pace);
  return shown;
}

test("a jail shows only so many paths, which are the first", () => {
  const shown = new ShownSet(never);
  const paths = names(LIMITS.shown_paths + 1).map((name) => `/programs/${name}`);
  for (const real of paths) shown.add({ real, links: [] });
  expect(shown.paths).toEqual(paths.slice(0, -1));
});

test("only so many programs of one folder are followed to their files", async () => {
  const [folder, elsewhere] = [scratch(), scratch()];
  const all = names(LIMITS.followed_programs + 1);
  const linked = all.slice(-2);
  addToHome(folder, filesOf(all.slice(0, -2), ""));
  addToHome(elsewhere, filesOf(linked, "#!"));
  for (const name of linked) symlinkSync(join(elsewhere, name), join(folder, name));
  const shown = await shownFor(folder);
  expect(linked.map((name) => shown.shows(join(elsewhere, name)))).toEqual([true, false]);
});

test("only so many programs of a private folder are shown", async () => {
  const project = scratch({ "package.json": "{}" });
  addToHome(project, filesOf(names(LIMITS.single_programs + 1), "#!"));
  expect((await shownFor(project)).paths).toHaveLength(LIMITS.single_programs);
});

test("only so many installations are searched for credentials", async () => {
  const folder = scratch({ "last/.npmrc": "", "further/.npmrc": "" });
  const roots = [...names(LIMITS.credential_folders - 1), "last", "further"].map((name) =>
    join(folder, name),
  );
  expect(await findCredentials(roots, pace)).toEqual([join(folder, "last/.npmrc")]);
});

test("only so many files of a folder of certificates are trusted", () => {
  const [last, further] = [localhostCertificate(), localhostCertificate()].map(({ cert }) => `${cert}`);
  const folder = scratch({ ...filesOf(names(LIMITS.certificate_files - 1), ""), a: last, b: further });
  vi.stubEnv("SSL_CERT_DIR", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { own } = trustedCertificates();
  expect([last, further].map((it) => own.includes(it))).toEqual([true, false]);
});

test("a jail that does not start in time is ended", async () => {
  const folder = scratch();
  addToHome(folder, { bwrap: "#!/bin/sh\nexec sleep 30" });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const failure = Holder.start(join(folder, "bwrap"), []).catch((error) => error);
  vi.advanceTimersByTime(LIMITS.jail_start_ms - 1);
  expect(vi.getTimerCount()).toBe(1);
  vi.advanceTimersByTime(1);
  expect(vi.getTimerCount()).toBe(0);
  expect(await failure).toBeInstanceOf(Error);
});

test("a helper that makes no socket in time is ended", async () => {
  let failure = "";
  socketsFrom([[]])
    .listen({ host: "127.0.0.1", port: 1 })
    .catch(({ message }) => {
      failure = message;
    });
  await vi.advanceTimersByTimeAsync(LIMITS.jail_socket_ms - 1);
  expect(failure).toBe("");
  await vi.advanceTimersByTimeAsync(1);
  expect(failure).toContain("has ended");
});

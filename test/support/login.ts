import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { CLI_ARGS } from "./system.ts";

/** Follows an authorization server's redirects as a browser would, and gives the address at which the login ends. */
export async function consentAt(address) {
  const location = (await fetch(address, { redirect: "manual" })).headers.get("location");
  return new URL(location, address).pathname === "/callback"
    ? location
    : consentAt(new URL(location, address));
}

/**
 * Runs `toolward mcp login`, and resolves when it has ended.
 * @param user is given the printed address and the command's input. By default a browser on this machine opens it.
 */
export async function logInByCli(
  daemon,
  name,
  user = async (address) => fetch(await consentAt(address)),
  env = {},
) {
  const child = spawn(process.execPath, [...CLI_ARGS, "mcp", "login", name], {
    env: { ...daemon.env, BROWSER: "", DISPLAY: "", WAYLAND_DISPLAY: "", SSH_CONNECTION: "far", ...env },
  });
  onTestFinished(() => void child.kill());
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].on("data", (chunk) => {
      printed[stream] += chunk;
    });
  }
  const closed = once(child, "close");
  await Promise.race([once(child.stdout, "data"), closed]);
  if (printed.stdout.startsWith("http")) await user(printed.stdout.trim(), child.stdin);
  return { code: (await closed)[0], ...printed };
}

/** The same login through the daemon's methods, which is quicker. */
export async function logIn(daemon, name) {
  const { browser, server } = await daemon.call("mcp.login", { name, port: 9 });
  return browser
    ? daemon.call("mcp.finish_login", { name, address: await consentAt(browser.address) })
    : server;
}

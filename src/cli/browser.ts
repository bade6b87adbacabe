import { spawn } from "node:child_process";

/** False over SSH and on a server, where `xdg-open` would start a text browser that nobody sees. */
export function hasBrowser(): boolean {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  return Boolean(BROWSER || DISPLAY || WAYLAND_DISPLAY) || (process.platform === "darwin" && !SSH_CONNECTION);
}

export function openInBrowser(address: string, onFailure: () => void): void {
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  spawn(opener, [address], { detached: true, stdio: "ignore" }).on("error", onFailure).unref();
}

// The login token is kept in localStorage, which only this port can read. A cookie would go to every port.
import { ToolwardError } from "../client/errors.ts";
import type { Dial } from "../client/link.ts";
import { PAGE_PROTOCOL } from "../text/page-link.ts";
import { readAddress } from "./address.ts";

const KEY = "toolward.login";
const VIEW_KEY = "toolward.view";

const linkCode = (): string | undefined => /^#login=([\w-]+)/.exec(location.hash)?.[1];

async function askLogin(method: string, token: string): Promise<string> {
  const response = await fetch("/login", { method, headers: { authorization: `Bearer ${token}` } });
  const text = await response.text();
  if (!response.ok) throw new ToolwardError(response.status === 401 ? "unauthorized" : "unreachable", text);
  return text;
}

/**
 * Exchanges the link's code for a token. A link that was already used is ignored if the browser is logged in.
 */
export async function redeemLink(): Promise<void> {
  const code = linkCode();
  if (!code) return;
  try {
    localStorage.setItem(KEY, await askLogin("POST", code));
  } catch (error) {
    // Throwing leaves the code in the address, so it is tried again if the daemon was unreachable.
    if ((error as ToolwardError).kind !== "unauthorized" || !localStorage.getItem(KEY)) throw error;
  }
  history.replaceState(null, "", `/${sessionStorage.getItem(VIEW_KEY) ?? ""}`);
  sessionStorage.removeItem(VIEW_KEY);
  readAddress();
}

/** Forgets the login at once, and resolves with whether the daemon has ended it too. */
export function forgetLogin(): Promise<boolean> {
  const token = localStorage.getItem(KEY) ?? "";
  localStorage.removeItem(KEY);
  return askLogin("DELETE", token).then(
    () => true,
    (error: ToolwardError) => error.kind === "unauthorized",
  );
}

/** Follows a login link that is pasted into this tab, and a login or sign-out in another. The tab keeps its view. */
export function followLogins(isLoggedIn: () => boolean, onSignOut: () => void): void {
  addEventListener("hashchange", ({ oldURL }) => {
    if (!linkCode()) return;
    const view = new URL(oldURL).hash;
    if (view.startsWith("#/")) sessionStorage.setItem(VIEW_KEY, view);
    location.reload();
  });
  addEventListener("storage", ({ key, newValue }) => {
    if (key !== KEY) return;
    if (newValue === null) onSignOut();
    else if (!isLoggedIn()) location.reload();
  });
}

export const dial: Dial = async (events) => {
  const token = localStorage.getItem(KEY);
  if (!token) throw new ToolwardError("unauthorized", "This browser is not logged in.");
  // Checking over HTTP first also avoids failed WebSockets, after which a browser delays each new one.
  await askLogin("GET", token);
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(`ws://${location.host}/rpc`, [PAGE_PROTOCOL, token]);
    socket.onclose = () => reject(new ToolwardError("unreachable", "The daemon cannot be reached."));
    socket.onopen = () => {
      socket.onclose = () => events.closed();
      socket.onmessage = ({ data }) => events.message(data);
      resolve({ send: (text) => socket.send(text), close: () => socket.close(1000) });
    };
  });
};

import { newToken, sha256 } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import type { Store } from "../store/store.ts";

/** The code of a link that logs one browser in to the page. */
export async function newLink(store: Store): Promise<{ code: string; expires_at: string }> {
  const code = newToken();
  const expires_ms = Date.now() + LIMITS.login_link_ms;
  await store.commit((tx) => tx.logins.add("link", sha256(code), expires_ms));
  return { code, expires_at: isoTime(expires_ms) };
}

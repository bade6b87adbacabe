import type { Core } from "../core.ts";
import { newToken, sha256 } from "../ids.ts";
import { LIMITS } from "../limits.ts";
import { isoTime } from "../time.ts";

/** The code of a link that logs one browser in to the page. */
export async function newLink({ store }: Core): Promise<{ code: string; expires_at: string }> {
  const code = newToken();
  const expires_ms = Date.now() + LIMITS.login_link_ms;
  await store.commit(() => store.logins.add("link", sha256(code), expires_ms));
  return { code, expires_at: isoTime(expires_ms) };
}

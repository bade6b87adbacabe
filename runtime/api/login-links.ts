import { newToken, sha256 } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import type { Core } from "../open.ts";

/** The code of a link that logs one browser in to the page. */
export async function newLink({ store }: Core): Promise<{ code: string; expires_at: string }> {
  const code = newToken();
  const expires_ms = Date.now() + LIMITS.login_link_ms;
  await store.commit(() => store.logins.add("link", sha256(code), expires_ms));
  return { code, expires_at: isoTime(expires_ms) };
}

import { FetchError, FetchRefusal } from "./errors.ts";
import { covers, coversHost, isLoopbackHost, parseHostRules, showTarget, targetOf } from "./hosts.ts";
import { markOf, type NamedValue, scrub, scrubBytes } from "./scrub.ts";

export interface Secret extends NamedValue {
  hosts: string[];
}

/** In `grants.secrets`, this grants every secret. Each is still sent only to its own hosts. */
export const ANY_SECRET = "*";

const PLACEHOLDER = /\{\{secret:([^{}]{0,200})\}\}/g;

export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) !== -1;

/** The secrets for one fetch. It fills them into the request, and scrubs them from the response. */
export class Keyring {
  readonly #secrets: Secret[];
  readonly #granted: string[];
  readonly #hidden = new Set<Secret>();

  constructor(secrets: Secret[], granted: string[]) {
    this.#secrets = secrets;
    this.#granted = granted;
  }

  fill(text: string, url: URL): string {
    return text.replace(PLACEHOLDER, (_, name: string) => {
      if (!this.#granted.includes(name) && !this.#granted.includes(ANY_SECRET))
        throw new FetchRefusal("grants.secrets", `the secret ${name} is not granted (grants.secrets)`);
      const secret = this.#secrets.find((it) => it.name === name);
      if (!secret) {
        const remedy = `the operator can add it with \`toolward secret set ${name} --host HOST\``;
        throw new FetchError("unknown_secret", `there is no secret ${name}; ${remedy}`);
      }
      assertMaySend(secret, url);
      return secret.value;
    });
  }

  /**
   * Marks all of this host's secrets for scrubbing, sent now or not: it may echo one from an earlier request.
   */
  visit(url: URL): void {
    const { host } = targetOf(url);
    for (const secret of this.#secrets) {
      if (parseHostRules(secret.hosts).some((rule) => coversHost(rule, host))) this.#hidden.add(secret);
    }
  }

  /** Throws if following a redirect would carry an echoed secret to a host that may not have it. */
  assertNotCarried(location: string, url: URL): void {
    for (const secret of this.#hidden) {
      const countIn = (text: string): number => scrub(text, [secret]).split(markOf(secret.name)).length - 1;
      const echoed = countIn(location);
      if (echoed === 0) continue;
      // A # or / in the secret would split it across parts of the URL, and scrubbing would miss the pieces.
      const parts = [...url.pathname.split("/"), url.search];
      if (parts.reduce((sum, part) => sum + countIn(part), 0) < echoed)
        throw new FetchError("bad_response", `the redirect's URL would expose the secret ${secret.name}`);
      assertMaySend(secret, url);
    }
  }

  scrub(text: string): string {
    return scrub(text, [...this.#hidden]);
  }

  scrubBytes(bytes: Buffer): Buffer {
    return scrubBytes(bytes, [...this.#hidden]);
  }
}

export function assertMaySend({ name, hosts }: Secret, url: URL): void {
  const target = targetOf(url);
  if (!covers(parseHostRules(hosts), target)) {
    const message = `the secret ${name} is for ${hosts.join(", ")}, and not for ${showTarget(target)}`;
    throw new FetchRefusal("secret.hosts", message);
  }
  if (url.protocol !== "https:" && !isLoopbackHost(target.host))
    throw new FetchRefusal("secret.https", `the secret ${name} is sent over https only, except to loopback`);
}

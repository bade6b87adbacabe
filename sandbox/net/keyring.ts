import { FetchError, FetchRefusal } from "./errors.ts";
import { covers, coversHost, isLoopbackHost, parseHostRules, showTarget, targetOf } from "./hosts.ts";
import { markOf, type NamedValue, scrub, scrubBytes } from "./scrub.ts";

export interface Secret extends NamedValue {
  hosts: string[];
}

/** In `grants.secrets`: every secret, each still for its own hosts alone. */
export const ANY_SECRET = "*";

const PLACEHOLDER = /\{\{secret:([^{}]{0,200})\}\}/g;

export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) !== -1;

/** The secrets, as one fetch sees them: it fills them in on the way out, and hides them on the way back. */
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

  /** A host may repeat what an earlier request told it, so all its secrets are hidden, sent now or not. */
  visit(url: URL): void {
    const { host } = targetOf(url);
    for (const secret of this.#secrets) {
      if (parseHostRules(secret.hosts).some((rule) => coversHost(rule, host))) this.#hidden.add(secret);
    }
  }

  /** A server that echoes a secret into a redirect must not make the daemon carry it elsewhere. */
  assertNotCarried(location: string, url: URL): void {
    for (const secret of this.#hidden) {
      const countIn = (text: string): number => scrub(text, [secret]).split(markOf(secret.name)).length - 1;
      const echoed = countIn(location);
      if (echoed === 0) continue;
      // A # or a / in the value lets a URL be cut inside it, and scrubbing would not know the pieces.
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

function assertMaySend({ name, hosts }: Secret, url: URL): void {
  const target = targetOf(url);
  if (!covers(parseHostRules(hosts), target)) {
    const message = `the secret ${name} is for ${hosts.join(", ")}, and not for ${showTarget(target)}`;
    throw new FetchRefusal("secret.hosts", message);
  }
  if (url.protocol !== "https:" && !isLoopbackHost(target.host))
    throw new FetchRefusal("secret.https", `the secret ${name} is sent over https only, except to loopback`);
}

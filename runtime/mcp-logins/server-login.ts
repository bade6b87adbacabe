import { truncateLine } from "../../sandbox/base/log-line.ts";
import { type Challenge, type Login, LoginNeeded } from "../../sandbox/mcp-client/remote/endpoint.ts";
import { scrub } from "../../sandbox/net/scrub.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import type { Authorization } from "./authorization.ts";
import { type LoginSettings, loginCommand } from "./settings.ts";
import type { StoredLogin } from "./stored-login.ts";

const unionOf = (...scopes: (string | undefined)[]): string | undefined =>
  [...new Set(scopes.flatMap((scope) => scope?.split(/\s+/) ?? []))].join(" ").trim() || undefined;

/** A configured server's login: what its connections use, and what the operator does to get one. */
export class ServerLogin implements Login {
  readonly #settings: LoginSettings;
  readonly #stored: StoredLogin;
  /** The server's last refusal since the last login. It says where to log in, and what to ask for. */
  #challenge: Challenge | undefined;
  #isNeeded = false;
  /** A later login takes the place of one that was left unfinished. */
  #pending: Authorization | undefined;

  constructor(settings: LoginSettings, stored: StoredLogin) {
    this.#settings = settings;
    this.#stored = stored;
  }

  /** Why the user has to log in, if so. */
  get need(): string | undefined {
    if (!this.#isNeeded) return undefined;
    const what = this.#challenge?.lacksScope ? "a login that allows more" : "a login";
    return `it needs ${what}, with \`${loginCommand(this.#settings)}\` in the user's terminal`;
  }

  secrets(): string[] {
    const { client_secret } = this.#settings;
    return [...this.#stored.secrets, ...(client_secret ? [client_secret] : [])];
  }

  token(): string | undefined {
    return this.#stored.value?.tokens?.access_token;
  }

  async prepare(): Promise<void> {
    const times = this.#stored.value?.tokens?.times;
    if (!times || Date.now() < times.renew_ms) return;
    await this.#renew().catch((error: unknown) => {
      if (Date.now() >= times.expires_ms) throw error;
    });
  }

  async replace(refused: string | undefined): Promise<boolean> {
    const hasRenewed = this.token() === refused && (await this.#renew());
    const token = this.token();
    return token !== undefined && (hasRenewed || token !== refused);
  }

  demand(challenge: Challenge): LoginNeeded {
    const before = this.#challenge?.lacksScope ? this.#challenge.scope : undefined;
    this.#challenge = {
      ...challenge,
      scope: unionOf(before, challenge.scope && truncateLine(challenge.scope)),
    };
    this.#isNeeded = true;
    return new LoginNeeded(this.need);
  }

  confirm(): void {
    if (!this.#challenge?.lacksScope) this.#isNeeded = false;
  }

  /** Gives the address for the user's browser. A client that logs in as itself needs none, and is done. */
  async begin(port: number): Promise<{ address: string; redirect_uri: string } | undefined> {
    const settings = this.#settings;
    const earlier = this.#stored.value;
    const { scope: asked, lacksScope, resourceMetadataUrl } = this.#challenge ?? {};
    const redirect_uri = `http://localhost:${settings.callback_port ?? port}/callback`;
    const request = {
      settings,
      redirect_uri,
      // What the config sets is all that is ever asked for. Otherwise, what was allowed before is kept.
      scope: settings.scope ?? unionOf(lacksScope || !asked ? earlier?.scope : undefined, asked),
      resourceMetadataUrl:
        resourceMetadataUrl ?? URL.parse(earlier?.resource_metadata_url ?? "") ?? undefined,
      earlier: earlier?.authorization_server,
    };
    return this.#explaining(async () => {
      const authorization = await (await import("./authorization.ts")).Authorization.begin(request);
      const { address } = authorization;
      if (!address) return void (await this.#keep(authorization));
      this.#pending = authorization;
      return { address: address.href, redirect_uri };
    });
  }

  /** `address` is where the browser has ended. */
  async finish(address: string): Promise<void> {
    const answer = URL.parse(address.trim())?.searchParams;
    const authorization = this.#pending;
    if (!authorization || answer?.get("state") !== authorization.state)
      throw new RequestError(
        "invalid_params",
        `That address does not answer a login that is under way. Begin again with: ${loginCommand(this.#settings)}`,
      );
    this.#pending = undefined;
    await this.#explaining(async () => {
      await authorization.finish(answer);
      await this.#keep(authorization);
    });
  }

  async #keep({ login }: Authorization): Promise<void> {
    await this.#stored.save(login);
    this.#challenge = undefined;
    this.#isNeeded = false;
  }

  /** Whether there was a way to ask for new tokens. */
  async #renew(): Promise<boolean> {
    const tokens = this.#stored.value?.tokens;
    if (!tokens || (!tokens.refresh_token && this.#settings.grant === "authorization_code")) return false;
    await this.#stored.renew(this.#settings).catch((error: unknown) => {
      const remedy = `If that goes on, the user can run \`${loginCommand(this.#settings)}\``;
      throw new Error(`its login could not be renewed: ${messageOf(error)}. ${remedy}`);
    });
    return true;
  }

  async #explaining<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RequestError) throw error;
      const secrets = this.secrets().map((value) => ({ name: "login", value }));
      const words = truncateLine(scrub(messageOf(error), secrets).replace(/\s+/g, " "));
      throw new RequestError(
        "conflict",
        `The login to ${this.#settings.server} failed: ${words.replace(/\.$/, "")}.`,
      );
    }
  }
}

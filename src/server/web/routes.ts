// What the daemon serves over plain HTTP: the page, its login, health and metrics.
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../../runtime/base/errors.ts";
import { packagePath } from "../../../sandbox/base/package-path.ts";
import { type Authenticate, assertLocal, HttpError } from "../access.ts";
import { newCaller } from "../caller.ts";
import type { Dispatch } from "../dispatch.ts";
import { PendingWaits } from "../pending-waits.ts";
import type { Logins } from "./logins.ts";
import { metricsOf } from "./metrics.ts";

interface Reply {
  status?: number;
  type?: string;
  body: string | Buffer;
}
type Route = Partial<Record<string, (request: IncomingMessage) => Reply | Promise<Reply>>>;

const SAFETY_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((kind) => `${kind} 'none'`),
    "require-trusted-types-for 'script'",
  ].join("; "),
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

const file = (name: string, type: string): Route => ({
  GET: async () => ({ type, body: await readFile(packagePath(`dist/web/${name}`)) }),
});

const bearerOf = ({ headers }: IncomingMessage): string => headers.authorization?.split(" ").at(-1) ?? "";

export class WebRoutes {
  readonly #routes: Map<string, Route>;
  readonly #isOpen: () => boolean;

  constructor(dispatch: Dispatch, authenticate: Authenticate, logins: Logins, isOpen: () => boolean) {
    const login: Route = {
      POST: async (request) => ({ body: await logins.redeem(bearerOf(request)) }),
      // A browser hides why a WebSocket was refused, so the page checks its login here.
      GET(request) {
        logins.assertValid(bearerOf(request));
        return { body: "ok\n" };
      },
      DELETE: (request) => logins.end(bearerOf(request)).then(() => ({ body: "ok\n" })),
    };
    const metrics: Route = {
      async GET(request) {
        if (authenticate(request) !== undefined)
          throw new HttpError(403, "Only the operator's token may read the metrics.");
        const operator = newCaller(undefined, new PendingWaits());
        const { models = [] } = await dispatch(operator, "cost.report", { by: "model" });
        const body = metricsOf(await dispatch(operator, "status", {}), models);
        return { type: "text/plain; version=0.0.4", body };
      },
    };
    this.#isOpen = isOpen;
    this.#routes = new Map([
      ["/", file("index.html", "text/html")],
      ["/page.js", file("page.js", "text/javascript")],
      ["/syntax.js", file("syntax.js", "text/javascript")],
      ["/page.css", file("page.css", "text/css")],
      ["/icon.svg", file("icon.svg", "image/svg+xml")],
      ["/login", login],
      ["/healthz", { GET: () => ({ body: "ok\n" }) }],
      ["/metrics", metrics],
    ]);
  }

  /** Answers a request for one of these routes. For any other path, returns false and sends nothing. */
  serve(request: IncomingMessage, response: ServerResponse): boolean {
    const route = this.#routes.get(request.url?.split("?")[0] ?? "");
    if (!route) return false;
    void this.#answer(route, request).then(({ status = 200, type = "text/plain", body }) => {
      if (status === 405) response.setHeader("allow", Object.keys(route).join(", "));
      response.writeHead(status, { ...SAFETY_HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
    });
    return true;
  }

  async #answer(route: Route, request: IncomingMessage): Promise<Reply> {
    try {
      assertLocal(request);
      if (!this.#isOpen()) throw new HttpError(503, "The daemon is starting or stopping.");
      const handle = route[request.method === "HEAD" ? "GET" : (request.method ?? "")];
      if (!handle) throw new HttpError(405, `Use ${Object.keys(route).join(" or ")}.`);
      return await handle(request);
    } catch (error) {
      return { status: error instanceof HttpError ? error.status : 500, body: `${messageOf(error)}\n` };
    }
  }
}

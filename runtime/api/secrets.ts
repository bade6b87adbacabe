import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { isoTime } from "../base/time.ts";
import type { Result } from "../protocol/methods.ts";
import type { StoredSecret } from "../store/tables/secrets.ts";
import type { Handlers } from "./caller.ts";

/** No method gives a value back. */
function secretView({ name, hosts, set_ms }: StoredSecret): Result<"secret.set"> {
  return { name, hosts, set_at: isoTime(set_ms) };
}

export const secretHandlers = {
  "secret.set": ({ store }, _, { name, value, hosts }) =>
    store.commit((tx) => {
      if (store.secrets.all().filter((it) => it.name !== name).length >= LIMITS.secrets)
        throw new RequestError("limit_exceeded", `There may be ${LIMITS.secrets} secrets. Remove one first.`);
      const secret = { name, value, hosts: [...new Set(hosts)], set_ms: Date.now() };
      tx.secrets.put(secret);
      tx.audit.append("secret.set", {}, { context: { name, hosts: secret.hosts } });
      return secretView(secret);
    }),

  "secret.list": ({ store }) => ({ secrets: store.secrets.all().map(secretView) }),

  "secret.remove": ({ store }, _, { name }) =>
    store.commit((tx) => {
      const secrets = new Map(store.secrets.all().map((it) => [it.name, it]));
      const secret = secrets.get(name);
      if (!secret)
        throw new RequestError(
          "not_found",
          `There is no secret "${name}".${didYouMean(name, [...secrets.keys()])}`,
        );
      tx.secrets.remove(name);
      tx.audit.append("secret.removed", {}, { context: { name } });
      return secretView(secret);
    }),
} satisfies Partial<Handlers>;

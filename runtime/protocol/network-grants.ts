// How hosts and secrets are named in manifests, the config and the protocol.
import { z } from "zod";
import { parseHostRule } from "../../sandbox/net/hosts.ts";
import { ANY_SECRET } from "../../sandbox/net/keyring.ts";
import { quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";

/** In `grants.network`: the hosts that config.yaml lists under `http_hosts`. */
export const CONFIGURED_HOSTS = "$http_hosts";

const SECRET_NAME = new RegExp(`^[A-Za-z_][\\w.-]{0,${LIMITS.secret_name_chars - 1}}$`);
const NAME_RULE = `expected up to ${LIMITS.secret_name_chars} letters, digits, _, . and -, starting with a letter or _`;

function hostOr(...others: string[]) {
  const forms = ["api.example.com", "example.com:8443", "*.example.com", "10.0.0.5", ...others].join(", ");
  return z
    .string()
    .max(LIMITS.host_chars)
    .refine((text) => others.includes(text) || parseHostRule(text) !== undefined, {
      error: ({ input }) => `expected a host with no scheme or path (such as ${forms}), got ${quote(input)}`,
    });
}

export const hostList = z.array(hostOr()).max(LIMITS.list_entries);
export const networkGrants = z.array(hostOr(CONFIGURED_HOSTS)).max(LIMITS.grants).default([]);

export const secretGrants = z
  .array(z.string().refine((text) => text === ANY_SECRET || SECRET_NAME.test(text), `${NAME_RULE}, or "*"`))
  .max(LIMITS.grants)
  .default([]);

// These two are custom checks, because any other check's error would quote the secret.
export const secretName = z.custom<string>((it) => typeof it === "string" && SECRET_NAME.test(it), NAME_RULE);

const SECRET_VALUE = new RegExp(`^(?! )[ -~]{${LIMITS.secret_min_chars},${LIMITS.secret_chars}}(?<! )$`);
export const secretValue = z.custom<string>(
  (it) => typeof it === "string" && SECRET_VALUE.test(it),
  `expected one line of ${LIMITS.secret_min_chars} to ${LIMITS.secret_chars} printable ASCII characters, with no space at either end`,
);

// How the hosts that a jail may reach are written, in a session, a profile and an MCP server's `network`.
import { z } from "zod";
import { isThisMachine, parseHostRule, showRule } from "../../sandbox/net/hosts.ts";
import { isPackageList, PACKAGE_LISTS } from "../../sandbox/net/packages/lists.ts";
import { quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";

const FORMS = ["example.com", "*.example.com", "example.com:22", "localhost:5432", ...PACKAGE_LISTS].join(
  ", ",
);
const ADDRESS = /^http(s?):\/\/([^/]*)(\/.*)?$/;

/** An entry in its one stored spelling, or what is wrong with it. */
function read(written: string): { entry: string; fault?: undefined } | { entry?: undefined; fault: string } {
  const text = written.trim().toLowerCase();
  if (isPackageList(text)) return { entry: text };
  if (isPackageList(`@${text}`))
    return {
      fault: `write @${text} for that package manager's registries, or ${text}:443 for a host of that name`,
    };
  const [isUrl, secure, authority = text, path = "/"] = ADDRESS.exec(text) ?? [];
  const rule = parseHostRule(authority);
  if (!rule) return { fault: `expected a host (such as ${FORMS}), got ${quote(written)}` };
  if (path !== "/")
    return {
      fault: `${quote(written)} has a path, and only a whole host can be allowed: write ${showRule(rule)}`,
    };
  if (rule.port !== undefined || !isThisMachine(rule.host)) return { entry: showRule(rule) };
  if (isUrl) return { entry: showRule({ ...rule, port: secure ? 443 : 80 }) };
  return {
    fault: `${quote(written)} is this machine, so it needs a port, as in ${showRule({ ...rule, port: 5432 })}`,
  };
}

const entry = z
  .string()
  .max(LIMITS.host_chars)
  .refine((text) => read(text).fault === undefined, { error: ({ input }) => read(String(input)).fault })
  .overwrite((text) => read(text).entry ?? text);

export const allowedHosts = z
  .array(entry)
  .max(LIMITS.list_entries)
  .overwrite((entries) => [...new Set(entries)]);

/** The stored spelling of one entry. It throws for a malformed one. */
export function hostEntry(written: string): string {
  const { entry, fault } = read(written);
  if (entry === undefined) throw new Error(fault);
  return entry;
}

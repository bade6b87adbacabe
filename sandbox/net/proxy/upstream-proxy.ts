// The user's own proxy, as the daemon's HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY name it.
import { unescape as decodePercent } from "node:querystring";
import ipaddr from "ipaddr.js";
import { canonicalAddress } from "../addresses.ts";
import { covers, isLoopbackHost, parseHostRules, type Target, targetOf } from "../hosts.ts";
import { ProxyError } from "./proxy-error.ts";

export interface UpstreamProxy extends Target {
  isSecure: boolean;
  /** The headers that each request to it carries. */
  headers: Record<string, string>;
}

const variable = (name: string): string => process.env[name.toLowerCase()] || process.env[name] || "";

function isExempt(target: Target, entry: string): boolean {
  if (entry === "*") return true;
  if (!ipaddr.isValidCIDR(entry)) {
    const host = entry.replace(/^\*?\./, "");
    return covers(parseHostRules([host, `*.${host}`]), target);
  }
  const range = ipaddr.parseCIDR(entry);
  const address = canonicalAddress(target.host) === undefined ? undefined : ipaddr.parse(target.host);
  return address?.kind() === range[0].kind() && address.match(range);
}

/** Undefined for a target that is reached directly. */
export function upstreamProxyFor(target: Target, isPlainHttp: boolean): UpstreamProxy | undefined {
  const name = [isPlainHttp ? "HTTP_PROXY" : "HTTPS_PROXY", "ALL_PROXY"].find(variable);
  if (!name || isLoopbackHost(target.host)) return undefined;
  const exemptions = variable("NO_PROXY").split(/[\s,]+/);
  if (exemptions.some((entry) => isExempt(target, entry))) return undefined;
  const written = variable(name).trim();
  const url = URL.parse(written.includes("://") ? written : `http://${written}`);
  // The value is not quoted, since it may hold a password.
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new ProxyError(502, `the daemon's ${name} is not an http:// or https:// address. Tell the user.`);
  const login = Buffer.from(decodePercent(`${url.username}:${url.password}`)).toString("base64");
  return {
    ...targetOf(url),
    isSecure: url.protocol === "https:",
    headers: url.username ? { "proxy-authorization": `Basic ${login}` } : {},
  };
}

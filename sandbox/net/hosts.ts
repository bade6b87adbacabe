// Pure functions that decide which hosts and addresses a list of grants covers.
import { canonicalAddress, isIPv4, isIPv6, kindOf } from "./addresses.ts";

/** `host` is a lower-case ASCII name or a canonical address. */
export interface Target {
  host: string;
  port: number;
}

export interface HostRule {
  host: string;
  /** Undefined if the rule covers every port. */
  port: number | undefined;
  /** Covers the names under `host`, and not `host` itself. */
  isWildcard: boolean;
}

const RULE = /^(\*\.)?(\[[\da-f:.]+\]|[^\s:/\\?#@%*[\]]+)(?::([1-9]\d{0,4}))?$/i;
const NAME = /^[\w-]{1,63}(\.[\w-]{1,63})*$/;

function hostOf({ hostname }: URL): string {
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  return canonicalAddress(host) ?? host;
}

export function targetOf(url: URL): Target {
  return { host: hostOf(url), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

const showHost = (host: string): string => (isIPv6(host) ? `[${host}]` : host);

export const showTarget = ({ host, port }: Target): string => `${showHost(host)}:${port}`;

export const showRule = ({ host, port, isWildcard }: HostRule): string =>
  `${isWildcard ? "*." : ""}${showHost(host)}${port === undefined ? "" : `:${port}`}`;

/** Reads `host`, `host:port` or `*.domain`. Undefined if it is none of them. */
export function parseHostRule(text: string): HostRule | undefined {
  const [, star, written = "", port] = RULE.exec(isIPv6(text) ? `[${text}]` : text) ?? [];
  const url = URL.parse(`http://${written}`);
  if (!url || Number(port) > 65_535) return undefined;
  // Refuse unusual spellings of an address, which mislead a reader: 010.0.0.1 means 8.0.0.1.
  if (isIPv4(url.hostname) && url.hostname !== written) return undefined;
  const host = hostOf(url);
  const isValid = canonicalAddress(host) ? !star : NAME.test(host);
  return isValid ? { host, port: port ? Number(port) : undefined, isWildcard: Boolean(star) } : undefined;
}

export const parseHostRules = (texts: string[]): HostRule[] => texts.flatMap((it) => parseHostRule(it) ?? []);

export function coversHost({ host, isWildcard }: HostRule, asked: string): boolean {
  return isWildcard ? asked.endsWith(`.${host}`) : asked === host;
}

/** Whether a URL may name this host and port. */
export function covers(rules: HostRule[], { host, port }: Target): boolean {
  return rules.some((rule) => coversHost(rule, host) && (rule.port ?? port) === port);
}

/** Whether a granted name may lead to this address. A name's owner could point it at a private network. */
export function mayConnect(rules: HostRule[], address: string, port: number): boolean {
  const kind = kindOf(address);
  if (kind === "public") return true;
  const host = canonicalAddress(address);
  if (host !== undefined && covers(rules, { host, port })) return true;
  return kind === "loopback" && covers(rules, { host: "localhost", port });
}

/** The addresses of a host that needs no lookup. `localhost` is fixed here, so that DNS cannot redirect it. */
export function fixedAddresses(host: string): string[] | undefined {
  if (canonicalAddress(host)) return [host];
  return host === "localhost" || host.endsWith(".localhost") ? ["127.0.0.1", "::1"] : undefined;
}

export function isLoopbackHost(host: string): boolean {
  return fixedAddresses(host)?.every((address) => kindOf(address) === "loopback") ?? false;
}

/** A connection to 0.0.0.0 or :: also arrives at the machine's loopback. */
export const isThisMachine = (host: string): boolean =>
  isLoopbackHost(host) || ["0.0.0.0", "::"].includes(canonicalAddress(host) ?? "");

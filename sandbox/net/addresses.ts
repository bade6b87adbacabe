import ipaddr from "ipaddr.js";

export type AddressKind = "public" | "loopback" | "special";

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

export const isIPv4 = (text: string): boolean => ipaddr.IPv4.isValidFourPartDecimal(text);
export const isIPv6 = (text: string): boolean =>
  /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`);

function parse(text: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  if (isIPv4(text)) return ipaddr.IPv4.parse(text);
  // URL parses it first, because ipaddr.js reads ::1.2.3.4 as ::ffff:1.2.3.4, which is another address.
  const hex = isIPv6(text) ? URL.parse(`http://[${text}]`)?.hostname.slice(1, -1) : undefined;
  return hex === undefined ? undefined : ipaddr.process(hex);
}

/** One spelling for each IP address. An IPv4-mapped address becomes plain IPv4. Undefined for a host name. */
export const canonicalAddress = (text: string): string | undefined => parse(text)?.toString();

/**
 * Classifies an address.
 * Anything that is neither loopback nor known to be public is `special`, even if malformed.
 */
export function kindOf(text: string): AddressKind {
  const address = parse(text);
  if (!address) return "special";
  if (address.range() === "loopback") return "loopback";
  if (address instanceof ipaddr.IPv6 && !address.match(GLOBAL_UNICAST)) {
    // On an IPv6-only network every IPv4 site has a NAT64 address, so the IPv4 address inside it decides.
    const wrapsPublic =
      address.match(NAT64) && kindOf(address.toByteArray().slice(12).join(".")) === "public";
    return wrapsPublic ? "public" : "special";
  }
  return address.range() === "unicast" ? "public" : "special";
}

// P5: the host and address rules, as pure functions. Nothing here opens a socket.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { kindOf } from "../../../sandbox/net/addresses.ts";
import { covers, mayConnect, parseHostRule, parseHostRules, targetOf } from "../../../sandbox/net/hosts.ts";

const KINDS = {
  public: `1.1.1.1 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 223.255.255.255
    2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1`,
  loopback: "127.0.0.1 127.255.255.254 ::1 0:0:0:0:0:0:0:1 ::ffff:127.0.0.1 ::FFFF:7f00:1",
  special: `0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8
    192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: fe80::1 fe80::1%eth0 fc00::1 fd00::1 fec0::1
    ff02::1 ::ffff:10.0.0.1 ::127.0.0.1 ::1.1.1.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1
    64:ff9b:1::1.1.1.1 2002:7f00:1:: 2001::1 2001:db8::1 100::1 4000::1 0x7f.1 nonsense`,
};

test.each(Object.entries(KINDS))("%s addresses", (kind, addresses) => {
  expect(addresses.split(/\s+/).filter((address) => kindOf(address) !== kind)).toEqual([]);
});

test.each([
  ["example.com", "https://EXAMPLE.com./a", true],
  ["Example.COM", "http://example.com:8080", true],
  ["example.com", "https://api.example.com", false],
  ["example.com", "https://example.com.other.test", false],
  ["example.com", "https://example.com@other.test", false],
  ["example.com:443", "https://example.com", true],
  ["example.com:80", "http://example.com", true],
  ["example.com:80", "https://example.com", false],
  ["*.example.com", "https://a.b.example.com", true],
  ["*.example.com", "https://example.com", false],
  ["*.example.com", "https://badexample.com", false],
  ["*.example.com:8443", "https://a.example.com", false],
  ["bücher.example", "https://xn--bcher-kva.example", true],
  ["127.0.0.1", "http://2130706433", true],
  ["127.0.0.1", "http://0x7f.1", true],
  ["127.0.0.1", "http://[::ffff:127.0.0.1]", true],
  ["127.0.0.1", "http://127.0.0.2", false],
  ["127.0.0.1", "http://localhost", false],
  ["::1", "http://[0:0::1]:81", true],
  ["[::1]:81", "http://[::1]:82", false],
])("the grant %s and the URL %s: %s", (grant, url, isCovered) => {
  expect(parseHostRule(grant)).toBeDefined();
  expect(covers(parseHostRules([grant]), targetOf(new URL(url)))).toBe(isCovered);
});

test.each([
  [[], "1.1.1.1", true],
  [["*.example.com"], "10.0.0.5", false],
  [["10.0.0.5"], "10.0.0.5", true],
  [["10.0.0.5"], "10.0.0.6", false],
  [["10.0.0.5:80"], "10.0.0.5", false],
  [["localhost"], "127.0.0.9", true],
  [["localhost"], "::1", true],
  [["localhost:80"], "::1", false],
  [["localhost"], "0.0.0.0", false],
  [["localhost"], "64:ff9b::127.0.0.1", false],
  [["*.localhost"], "127.0.0.1", false],
])("with %j, a connection to %s at port 443: %s", (grants, address, isAllowed) => {
  expect(mayConnect(parseHostRules(grants), address, 443)).toBe(isAllowed);
});

test("what is not a plain host is no grant", () => {
  const bad = `* *. a.*.com *a.com https://a.com a.com/v1 u@a.com a.com: a.com:0 a.com:65536 a..com a.com?
    *.10.0.0.1 *.0.1 10.0.0.0/8 010.0.0.1 2130706433 127.1 256.0.0.1 [::1 fe80::1%eth0 $hosts a,b`.split(
    /\s+/,
  );
  expect([...bad, "", "a b"].filter(parseHostRule)).toEqual([]);
});

test("no spelling of an inner address is reached through a name, and its own grant opens it", () => {
  const blocks = [
    [0x00000000, 8],
    [0x0a000000, 8],
    [0x64400000, 10],
    [0x7f000000, 8],
    [0xa9fe0000, 16],
    [0xac100000, 12],
    [0xc0a80000, 16],
    [0xe0000000, 3],
  ];
  const property = fc.property(fc.constantFrom(...blocks), fc.nat(), ([base, bits], offset) => {
    const number = base + (offset % 2 ** (32 - bits));
    const bytes = [24, 16, 8, 0].map((shift) => (number >>> shift) & 255);
    const dotted = bytes.join(".");
    const groups = `${(number >>> 16).toString(16)}:${(number & 0xffff).toString(16)}`;
    const octal = bytes.map((byte) => `0${byte.toString(8)}`).join(".");
    const same = [dotted, number, `0x${number.toString(16)}`, octal, `[::ffff:${groups}]`];
    const wrapped = [`[64:ff9b::${groups}]`, `[2002:${groups}::]`];
    const reaches = (grant, spelling) =>
      mayConnect(parseHostRules([grant]), targetOf(new URL(`http://${spelling}`)).host, 80);
    expect([...same, ...wrapped].filter((it) => reaches("*.example.com", it))).toEqual([]);
    expect([...same, ...wrapped].filter((it) => reaches(dotted, it))).toEqual(same);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

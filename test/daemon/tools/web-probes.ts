// Bodies of async functions. Each runs in an isolate and in Node, and must give the same.

export const HELPERS = `
  const utf8 = (text) => new TextEncoder().encode(text);
  const hex = (data) => [...new Uint8Array(data)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const thrown = async (work) => { try { await work(); } catch (error) { return error.name; } };
  const shown = (key) => [String(key), key instanceof CryptoKey, key.type, key.extractable, key.usages.toSorted(), key.algorithm];
  const rawKey = (name, usages, bytes = 32) => crypto.subtle.importKey("raw", new Uint8Array(bytes).fill(7), name, false, usages);
`;

// biome-ignore format: one probe to an entry
export const HTTP_PROBES = [
  `const h = new Headers({ B: " 1 ", a: "x" }); h.append("b", "2"); h.append("Set-Cookie", "c=1"); h.append("set-cookie", "d=2"); h.delete("A");
   return [[...h], h.get("B"), h.get("no"), h.getSetCookie(), [...new Headers(h).keys()], String(h)]`,
  `return Promise.all([{ "a b": "1" }, { a: "1\\n2" }, { a: "€" }, [["a"]], null].map((init) => thrown(() => new Headers(init))))`,
  `const r = new Request(new URL("http://a.example/é#x"), { method: "post", body: new URLSearchParams({ a: "é" }), redirect: "manual" });
   const copy = r.clone(); const moved = new Request(r, { headers: { b: "1" } });
   return [r.url, r.method, r.redirect, [...r.headers], r.bodyUsed, await copy.text(), [...await moved.bytes()], [...moved.headers], await thrown(() => r.text())]`,
  `return Promise.all([["/relative"], ["http://a", { body: "x" }], ["http://u:p@a"], ["http://a", { method: "TRACE" }],
     ["http://a", { method: "PUT", body: new ReadableStream() }]].map((args) => thrown(() => new Request(...args))))`,
  `const c = new AbortController(); const r = new Request("http://a", { signal: c.signal }); const copy = r.clone(); c.abort("why");
   return [r.signal !== c.signal, r.signal.reason, copy.signal.aborted]`,
  `const r = Response.json({ a: "é" }, { status: 201, statusText: "Made" }); const to = Response.redirect("http://a/b", 307);
   return [r.ok, r.statusText, r.type, [...r.headers], await r.clone().json(), (await r.blob()).type, r.bodyUsed, [...to.headers], Response.error().status, await thrown(() => to.headers.set("a", "b"))]`,
  `return Promise.all([() => new Response("", { status: 99 }), () => new Response("x", { status: 204 }), () => new Response("{").json(), () => new Response("a").formData(),
     () => new Response(ReadableStream.from(["text"])).text()].map(thrown))`,
  `const bytes = new Uint8Array([0xef, 0xbb, 0xbf, 97, 0xff, 98]); const all = [bytes, bytes.buffer, new DataView(bytes.buffer, 3, 1), null, 5, new Blob(["é"]), (async function* () { yield bytes; })()];
   return Promise.all(all.map((body) => new Response(body).text()))`,
  `const f = new FormData(); f.append("a", "é\\n"); f.append("a", 2); f.set('b"', new File([new Uint8Array([0, 13, 10, 45, 255])], "ü.bin", { type: "A/b" })); f.append("c", new Blob(["x"]));
   const back = await new Response(f).formData();
   return Promise.all([...back].map(async ([name, it]) => [name, typeof it === "string" ? it : [it.name, it.type, it instanceof File, hex(await it.arrayBuffer())]]))`,
  `return [...await new Response("a=%C3%A9&a=+", { headers: { "content-type": "application/x-www-form-urlencoded" } }).formData()]`,
  `const source = new Uint8Array([1, 2]); const b = new Blob(["é", source, new Blob([source.buffer]), 7], { type: "Text/X" }); source[0] = 9; const f = new File([b], "n", { lastModified: 5 });
   return [b.size, b.type, [...await b.bytes()], await b.slice(-1).text(), b.slice(4, 1).size, b.slice(0, 1, "é").type, String(f), f.type, f.lastModified, Object.keys(f), await thrown(() => new Blob("x"))]`,
  `const chunks = await Array.fromAsync(new Blob([new Uint8Array(200_000)]).stream()); return [chunks.reduce((sum, it) => sum + it.length, 0), await Array.fromAsync(new Blob().stream())]`,
  `const seen = []; const [a, b] = ReadableStream.from([1, 2]).pipeThrough(new TransformStream({ transform: (n, c) => c.enqueue(n * 2) })).tee();
   await a.pipeTo(new WritableStream({ write: (n) => void seen.push(n), close: () => void seen.push("closed") }, new CountQueuingStrategy({ highWaterMark: 1 })));
   return [seen, await Array.fromAsync(b), a.locked]`,
  `const seen = []; const source = new ReadableStream({ cancel: (why) => void seen.push(why.name) });
   return [await thrown(() => source.pipeTo(new WritableStream(), { signal: AbortSignal.abort() })), seen]`,
  `const reader = new Response("abc").body.getReader({ mode: "byob" }); const { value } = await reader.read(new Uint8Array(2)); return [...value]`,
  `const bytes = ReadableStream.from(["a\\ud83d", "\\ude00", "", "\\ud83d"]).pipeThrough(new TextEncoderStream()); return (await Array.fromAsync(bytes)).map(hex)`,
  `const decode = (options, ...chunks) => Array.fromAsync(ReadableStream.from(chunks.map((it) => new Uint8Array(it))).pipeThrough(new TextDecoderStream("utf8", options)));
   return [await decode({}, [0xe2], [0x82, 0xac], [0xe2]), await thrown(() => decode({ fatal: true }, [0xe2])), new TextDecoderStream("latin1").encoding]`,
];

// biome-ignore format: one probe to an entry
export const CRYPTO_PROBES = [
  `const data = utf8("xabc").subarray(1); const hashes = ["SHA-1", "sha-256", { name: "SHA-512" }].map((it) => crypto.subtle.digest(it, data)); data.fill(0);
   return (await Promise.all(hashes)).map((it) => [it instanceof ArrayBuffer, hex(it)])`,
  `const key = await rawKey({ name: "HMAC", hash: "SHA-384" }, ["sign", "verify"]); const mac = await crypto.subtle.sign("HMAC", key, utf8("a\\n"));
   return [shown(key), hex(mac), await crypto.subtle.verify("HMAC", key, mac, utf8("a\\n")), await crypto.subtle.verify("HMAC", key, mac, utf8("b")), JSON.stringify(key)]`,
  `const iv = new Uint8Array(16); return Promise.all([{ name: "AES-GCM", iv, additionalData: utf8("h"), tagLength: 96 }, { name: "AES-CBC", iv }, { name: "AES-CTR", counter: iv, length: 64 }].map(async (it) => {
     const key = await rawKey(it.name, ["encrypt", "decrypt"]); const sealed = await crypto.subtle.encrypt(it, key, utf8("é"));
     return [shown(key), hex(sealed), hex(await crypto.subtle.decrypt(it, key, sealed))]; }))`,
  `const how = { hash: "SHA-256", salt: utf8("s"), info: utf8("i"), iterations: 1000 }; return Promise.all(["PBKDF2", "HKDF"].map(async (name) => {
     const base = await rawKey(name, ["deriveBits", "deriveKey"]); const key = await crypto.subtle.deriveKey({ name, ...how }, base, { name: "AES-GCM", length: 128 }, true, ["encrypt"]);
     return [shown(base), hex(await crypto.subtle.deriveBits({ name, ...how }, base, 256)), await crypto.subtle.exportKey("jwk", key)]; }))`,
  `const rsa = { modulusLength: 1024, publicExponent: new Uint8Array([1, 0, 1]), saltLength: 32 };
   return Promise.all([{ name: "RSA-PSS", ...rsa }, { name: "RSASSA-PKCS1-v1_5", ...rsa }, { name: "ECDSA", namedCurve: "P-384" }, { name: "Ed25519" }].map(async (kind) => {
     const it = { hash: "SHA-256", ...kind }; const pair = await crypto.subtle.generateKey(it, false, ["sign", "verify"]);
     const again = await crypto.subtle.importKey("spki", await crypto.subtle.exportKey("spki", pair.publicKey), it, true, ["verify"]);
     const isGood = await crypto.subtle.verify(it, again, await crypto.subtle.sign(it, pair.privateKey, utf8("a")), utf8("a"));
     return [shown(pair.privateKey), shown(again), isGood, await thrown(() => crypto.subtle.exportKey("pkcs8", pair.privateKey))]; }))`,
  `return Promise.all([{ name: "ECDH", namedCurve: "P-256" }, { name: "X25519" }].map(async (it) => {
     const [a, b] = await Promise.all([1, 2].map(() => crypto.subtle.generateKey(it, true, ["deriveBits", "deriveKey"])));
     const agreed = async (own, other) => hex(await crypto.subtle.deriveBits({ name: it.name, public: other.publicKey }, own.privateKey));
     const next = await crypto.subtle.deriveKey({ name: it.name, public: b.publicKey }, a.privateKey, "HKDF", false, ["deriveBits"]);
     return [await agreed(a, b) === await agreed(b, a), shown(a.publicKey), shown(next), Object.keys(await crypto.subtle.exportKey("jwk", a.privateKey)).sort()]; }))`,
  `const outer = await rawKey("AES-KW", ["wrapKey", "unwrapKey"]); const inner = await crypto.subtle.importKey("jwk", { kty: "oct", k: "AAAAAAAAAAAAAAAAAAAAAA" }, "AES-GCM", true, ["encrypt"]);
   const wrapped = await crypto.subtle.wrapKey("raw", inner, outer, "AES-KW"); return [hex(wrapped), shown(await crypto.subtle.unwrapKey("raw", wrapped, outer, "AES-KW", "AES-CBC", false, ["decrypt"]))]`,
  `const key = await rawKey("AES-GCM", ["decrypt"]); const gcm = { name: "AES-GCM", iv: new Uint8Array(12) }; const { subtle } = crypto;
   return Promise.all([() => subtle.digest("MD5", utf8("")), () => subtle.digest("SHA-1", "text"), () => subtle.digest(), () => subtle.digest({}, utf8("")), () => subtle.encrypt(gcm, key, utf8("")), () => subtle.decrypt(gcm, {}, utf8("")),
     () => subtle.decrypt(gcm, key, new Uint8Array(32)), () => rawKey("AES-GCM", ["encrypt"], 5), () => rawKey("AES-GCM", ["sign"]), () => subtle.importKey("pkcs8", utf8("no"), "Ed25519", true, ["sign"]), () => new CryptoKey()].map(thrown))`,
];

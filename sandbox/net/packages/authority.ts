// The daemon's own certificate authority, which only its jails trust. It is made on first use, and its key never
// leaves memory.
import { KeyObject, type webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import type * as X509 from "@peculiar/x509";
import { LRUCache } from "lru-cache";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 24 * 60 * 60 * 1000;
const AUTHORITY_DAYS = 3650;
const SERVER_DAYS = 30;
const MAX_CACHED_HOSTS = 100;

const validFor = (days: number): { notBefore: Date; notAfter: Date } => ({
  notBefore: new Date(Date.now() - DAY_MS),
  notAfter: new Date(Date.now() + days * DAY_MS),
});

export class Authority {
  static #made: Promise<Authority> | undefined;

  readonly #x509: typeof X509;
  readonly #keys: webcrypto.CryptoKeyPair;
  readonly #certificate: X509.X509Certificate;
  readonly #contexts = new LRUCache<string, SecureContext>({
    max: MAX_CACHED_HOSTS,
    ttl: DAY_MS,
    ignoreFetchAbort: true,
    fetchMethod: (host) => this.#issue(host),
  });

  private constructor(x509: typeof X509, keys: webcrypto.CryptoKeyPair, certificate: X509.X509Certificate) {
    this.#x509 = x509;
    this.#keys = keys;
    this.#certificate = certificate;
  }

  /** Undefined if no jail has been given its certificate. */
  static get existing(): Promise<Authority> | undefined {
    return Authority.#made;
  }

  static get(): Promise<Authority> {
    Authority.#made ??= Authority.#make();
    return Authority.#made;
  }

  static async #make(): Promise<Authority> {
    await import("reflect-metadata");
    const x509 = await import("@peculiar/x509");
    const keys = await crypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]);
    // Since 3.13, Python refuses certificates that lack the key's usage or the identifiers of keys.
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      name: "CN=Toolward jail authority",
      ...validFor(AUTHORITY_DAYS),
      signingAlgorithm: ALGORITHM,
      keys,
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return new Authority(x509, keys, certificate);
  }

  get pem(): string {
    return `${this.#certificate.toString("pem")}\n`;
  }

  /** What a TLS server needs to answer as `host`. */
  contextFor(host: string): Promise<SecureContext> {
    return this.#contexts.forceFetch(host);
  }

  async #issue(host: string): Promise<SecureContext> {
    const x509 = this.#x509;
    const keys = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
    const certificate = await x509.X509CertificateGenerator.create({
      subject: "CN=A registry through Toolward",
      issuer: this.#certificate.subject,
      ...validFor(SERVER_DAYS),
      signingAlgorithm: ALGORITHM,
      publicKey: keys.publicKey,
      signingKey: this.#keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(this.#keys.publicKey),
      ],
    });
    const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });
    return createSecureContext({ key, cert: certificate.toString("pem") });
  }
}

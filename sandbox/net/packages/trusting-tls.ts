import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, createSecureContext, getCACertificates, type SecureContext } from "node:tls";
import { type TrustedCertificates, trustedCertificates } from "./trusted-certificates.ts";

const contexts = new WeakMap<TrustedCertificates, SecureContext>();

function trustingContext(): SecureContext {
  const trusted = trustedCertificates();
  const ca = (): string[] => [...new Set([...getCACertificates(), ...trusted.system, ...trusted.own])];
  const context = contexts.get(trusted) ?? createSecureContext({ ca: ca() });
  contexts.set(trusted, context);
  return context;
}

/** Starts TLS on a connection to `host`, with the authorities that the user trusts. */
export const secured = (socket: Duplex, host: string): Duplex =>
  connect({
    socket,
    host,
    ...(!isIP(host) && { servername: host }),
    secureContext: trustingContext(),
    // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot send credentials to a stranger.
    rejectUnauthorized: true,
  });

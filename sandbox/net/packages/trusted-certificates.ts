// The certificates of the authorities that the user trusts.

import { X509Certificate } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { absolutePath, inConfigHome, inHome, readText, words } from "./user-files.ts";
import { allSettings } from "./user-settings.ts";

/** Each names a file that takes the place of the system's certificates. */
export const BUNDLE_VARIABLES = words(`
  SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO AWS_CA_BUNDLE
  CONDA_SSL_VERIFY DENO_CERT NIX_SSL_CERT_FILE`);
const FILE_VARIABLES = [...BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS", "YARN_HTTPS_CA_FILE_PATH"];
const FOLDER_VARIABLES = ["SSL_CERT_DIR", "GIT_SSL_CAPATH"];
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** Each certificate is in PEM, and ends with a newline. */
export interface TrustedCertificates {
  system: string[];
  /** Those that the user's variables and settings name. */
  own: string[];
}

/** Takes the certificates out of a text, and so leaves a private key behind. */
function certificatesIn(text: string): string[] {
  return [...text.matchAll(/-----BEGIN CERTIFICATE-----([\w\s+/=]+)-----END CERTIFICATE-----/g)].map(
    ([, body = ""]) =>
      `-----BEGIN CERTIFICATE-----\n${body.replace(/\s/g, "").replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`,
  );
}

/** One broken certificate would make curl and Python refuse the whole bundle. */
function isReadable(certificate: string): boolean {
  try {
    return Boolean(new X509Certificate(certificate));
  } catch {
    return false;
  }
}

/** The texts of a file, or of the files in a folder. */
function textsAt(path: string): string[] {
  try {
    return readdirSync(path)
      .slice(0, SANDBOX_LIMITS.certificate_files)
      .map((name) => readText(join(path, name)));
  } catch {
    return [readText(path)];
  }
}

function changedAt(path: string): number {
  try {
    return statSync(path).ctimeMs;
  } catch {
    return 0;
  }
}

/** The values of `http.sslCAInfo` and `http.sslCAPath`, for any URL, in the user's and the system's git config. */
function namedByGit(): (string | undefined)[] {
  const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM } = process.env;
  const own = GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : [inConfigHome("git/config"), inHome(".gitconfig")];
  return [GIT_CONFIG_SYSTEM || "/etc/gitconfig", ...own]
    .flatMap((path) => absolutePath(path) ?? [])
    .flatMap((path) => [
      ...readText(path).matchAll(/^[ \t]*sslCA(?:Info|Path)[ \t]*=[ \t]*(?:"(.*?)"|([^#;\n]*))/gim),
    ])
    .map(([, quoted, bare]) => quoted ?? bare?.trim());
}

/** The files and folders that the user's variables and git config name. */
export function certificatePaths(): string[] {
  const named = [
    ...FILE_VARIABLES.map((name) => process.env[name]),
    ...FOLDER_VARIABLES.flatMap((name) => process.env[name]?.split(":")),
    ...namedByGit(),
  ];
  return [...new Set(named.flatMap((path) => absolutePath(path) ?? []))];
}

let cached: { key: string; certificates: TrustedCertificates } | undefined;

/** Gives the same object for as long as nothing has changed. */
export function trustedCertificates(): TrustedCertificates {
  const paths = certificatePaths();
  const texts = allSettings().flatMap(({ ca_texts }) => ca_texts);
  const key = [...[...SYSTEM_BUNDLES, ...paths].map(changedAt), ...texts].join();
  if (cached?.key === key) return cached.certificates;
  const system = new Set(
    certificatesIn(readText(SYSTEM_BUNDLES.find(changedAt) ?? "") || rootCertificates.join("\n")),
  );
  const named = new Set([...new Set([...paths.flatMap(textsAt), ...texts])].flatMap(certificatesIn));
  const own = [...named].filter((certificate) => system.has(certificate) || isReadable(certificate));
  cached = { key, certificates: { system: [...system], own } };
  return cached.certificates;
}

import { join } from "node:path";
import { authorityForJails } from "../../net/packages/credentials.ts";
import {
  BUNDLE_VARIABLES,
  certificatePaths,
  trustedCertificates,
} from "../../net/packages/trusted-certificates.ts";
import { readText } from "../../net/packages/user-files.ts";
import { type ContentsSource, OWN_FOLDER } from "./contents.ts";
import { writeOwnFile } from "./own-file.ts";

const SHOWN_AT = `${OWN_FOLDER}/certificates`;

/** The files of certificates that also hold a private key. */
export const keyFiles = (): string[] =>
  certificatePaths().filter((path) => readText(path).includes("PRIVATE KEY"));

/** Makes a jail's programs trust the user's own authorities, and the daemon's if it is to add credentials. */
export const certificateContents: ContentsSource = async ({ folder }) => {
  const { system, own } = trustedCertificates();
  const added = [...own, ...(await authorityForJails())];
  if (added.length === 0) return {};
  const source = join(folder, "certificates");
  writeOwnFile(source, "added.pem", added.join(""));
  writeOwnFile(source, "all.pem", [...new Set([...system, ...added])].join(""));
  return {
    paths: [{ at: SHOWN_AT, source }],
    env: {
      ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, join(SHOWN_AT, "all.pem")])),
      NODE_EXTRA_CA_CERTS: join(SHOWN_AT, "added.pem"),
    },
  };
};

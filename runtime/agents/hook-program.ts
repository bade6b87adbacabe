// The hook of the clients that can only run a command. It is bash, since Node would take 40 ms to start each time.
import { OWN_FOLDER } from "../../sandbox/process/contents/contents.ts";
import { type Endpoints, HOOK_TIMEOUT_S } from "./client.ts";

const HOOK_PATH = `${OWN_FOLDER}/hook`;

export const NO_ANSWER = "Toolward did not answer, so this call was not run. Stop, and tell the user.";

/** Each client takes the exit code 2 for a refusal, and most others for leave to go on. With `-p`, bash reads no start-up file. */
export const HOOK_COMMAND = `bash -p ${HOOK_PATH} || exit 2`;

/**
 * The program posts its input to the daemon and prints the answer, or fails. It prints `refusal` as an error before
 * anything else, so that a client has that to read however the program ends.
 */
export function hookFiles({ hook_url, token }: Endpoints, refusal: string): Record<string, string> {
  const { host, hostname, port, pathname } = new URL(hook_url);
  const head = `POST ${pathname} HTTP/1.0\\r\\nHost: ${host}\\r\\nAuthorization: Bearer ${token}\\r\\n`;
  const lines = [
    `printf '%s\\n' '${refusal}' >&2`,
    "exec 2>/dev/null",
    "set -e",
    "LC_ALL=C",
    "body=$(cat)",
    `exec 3<>/dev/tcp/${hostname}/${port}`,
    `printf '${head}Traceparent: %.55s\\r\\nContent-Length: %d\\r\\n\\r\\n%s' "\${TRACEPARENT//[^0-9a-f-]/x}" "\${#body}" "$body" >&3`,
    `read -r -t ${HOOK_TIMEOUT_S - 60} _ status _ <&3`,
    '[ "$status" = 200 ]',
    `while read -r header <&3 && [ "$header" != $'\\r' ]; do :; done`,
    "read -r answer <&3",
    `printf '%s\\n' "$answer"`,
  ];
  return { [HOOK_PATH]: `${lines.join("\n")}\n` };
}

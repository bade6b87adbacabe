import { ToolwardError } from "../client/index.ts";
import { version } from "../version.ts";
import { remark } from "./output.ts";
import { asOperator } from "./query.ts";

/** An older daemon refuses a method or a param that it does not know, or leaves out a field that is then read. */
export const mayBeOfVersions = (error: unknown): boolean =>
  error instanceof TypeError ||
  (error instanceof ToolwardError && ["method_not_found", "invalid_params"].includes(error.kind));

/** After an upgrade the old daemon runs on, and its errors would not say what is wrong. */
export async function remarkOnOtherVersion(): Promise<void> {
  const status = await asOperator((client) => client.call("status")).catch(() => undefined);
  if (status && status.version !== version)
    remark(
      `The daemon is version ${status.version}, and this command is ${version}. Restart the daemon: toolward stop, then toolward start`,
    );
}

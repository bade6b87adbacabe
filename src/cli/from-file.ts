import { ToolwardError } from "../client/index.ts";

/**
 * Reads a user's YAML or JSON file, and has `send` submit its content as the param `key`. Faults that the
 * daemon finds are reported with their lines in the file.
 */
export async function withDocument(
  file: string,
  key: string,
  send: (value: never) => Promise<void>,
): Promise<void> {
  const { UserDocument } = await import("../../runtime/config/document.ts");
  const document = new UserDocument(file);
  // A file may hold the value itself, or the key and its value, as `--json` prints them.
  const { [key]: wrapped, next_cursor: _, ...others } = Object(document.value) as Record<string, unknown>;
  const isWrapped = wrapped !== undefined && Object.keys(others).length === 0;
  await send((isWrapped ? wrapped : document.value) as never).catch((error: unknown) => {
    const faults = error instanceof ToolwardError ? error.faults.filter(({ path }) => path[0] === key) : [];
    if (faults.length === 0) throw error;
    if (isWrapped) throw document.refuse(faults);
    throw document.refuse(
      faults.map(({ path, message }) => ({
        path: path.slice(1),
        message: message.replaceAll(` ${key}.`, " "),
      })),
    );
  });
}

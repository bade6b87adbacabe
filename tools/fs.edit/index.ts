import type { Context } from "toolward/tool";
import { contentFor, encodingNamed, notTextError, writesBackTheSame } from "../shared/encodings.ts";
import { encodingOfFile, keepingEncoding } from "../shared/file-encoding.ts";

interface Input {
  path: string;
  old: string;
  new: string;
  all?: boolean;
  encoding?: string;
}

interface Output {
  path: string;
  replaced: number;
  /** The file's new encoding, if the edit has changed its declaration. */
  converted_to?: string;
}

const LISTED_LINES = 10;

export async function execute(input: Input, { fs }: Context): Promise<Output> {
  const { path } = input;
  const given = input.encoding === undefined ? undefined : encodingNamed(input.encoding);
  const bytes = await fs.readBytes(path);
  const encoding = given ?? encodingOfFile(bytes, path);
  const text = encoding.decode(bytes);
  if (text === undefined) throw notTextError(path, bytes, encoding);
  if (!writesBackTheSame(text, bytes, encoding))
    throw new Error(
      `An edit would give some characters of ${path} other bytes in ${encoding.name}. Use a shell command.`,
    );
  // Models write \n whatever the file has, so a line end in the passage matches either kind.
  const pattern = input.old.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\r?\n/g, "\\r?\\n");
  // A lookahead also finds occurrences that overlap. None starts in the middle of a \r\n.
  const starts = [...text.matchAll(new RegExp(`(?!(?<=\\r)\\n)(?=${pattern})`, "g"))].map(
    ({ index }) => index,
  );
  if (starts.length === 0)
    throw new Error(
      `The passage is not in ${path}. Read the file again, and copy it exactly, with its spaces${/^\d+\t/m.test(input.old) ? " and without the line numbers" : ""}.`,
    );
  if (starts.length > 1 && !input.all) {
    const lines = starts.slice(0, LISTED_LINES).map((start) => text.slice(0, start).split("\n").length);
    throw new Error(
      `The passage is in ${path} ${starts.length} times (lines ${lines.join(", ")}). Give more of the text around it, or set all.`,
    );
  }

  let replaced = 0;
  const edited = text.replace(new RegExp(pattern, "g"), (_, start: number) => {
    replaced++;
    return input.new.replace(/\r?\n/g, lineEndAt(text, start));
  });
  const written = given ? { text: edited, encoding } : keepingEncoding(bytes, path, edited);
  await fs.write(path, contentFor(written.text, written.encoding));
  return {
    path,
    replaced,
    converted_to: written.encoding.name === encoding.name ? undefined : written.encoding.name,
  };
}

/** The line ending in use at `position`: that of its own line or, on the last line, of the one before. */
function lineEndAt(text: string, position: number): string {
  const next = text.indexOf("\n", position);
  return text[(next === -1 ? text.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
}

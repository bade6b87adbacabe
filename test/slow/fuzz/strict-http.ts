// A reader of HTTP requests that shares nothing with Node's, and takes only what every server reads alike.
import { ok } from "node:assert";

const TOKEN = "[!#$%&'*+.^_`|~\\w-]+";
const REQUEST_LINE = new RegExp(`^(${TOKEN}) ([!-~]+) HTTP/1\\.[01]$`);
const HEADER = new RegExp(`^(${TOKEN}): ([\\t -~\\x80-\\xff]*)$`);

function parts(pattern, line) {
  const found = pattern.exec(line);
  ok(found, `${JSON.stringify(line)} is not strict HTTP`);
  return found.slice(1);
}

/** The body, and what follows it. Either may be cut short. */
function chunkedBody(text) {
  let body = "";
  for (let rest = text; !/^([\da-f]+\r?)?$/.test(rest); ) {
    const [head, size] = parts(/^(([\da-f]+)\r\n)/, rest);
    const end = head.length + Number.parseInt(size, 16);
    parts(/^(\r\n?)?$/, rest.slice(end, end + 2));
    body += rest.slice(head.length, end);
    rest = rest.slice(end + 2);
    if (size === "0") return [body, rest];
  }
  return [body, ""];
}

/** Takes Latin-1 text. `headers` has each lower-case name's values. What follows an upgrade's head is its `body`. */
export function requestsIn(text) {
  if (text === "") return [];
  const [head] = parts(/^(.*?)\r\n\r\n/s, text);
  const [first, ...lines] = head.split("\r\n");
  const [method, path] = parts(REQUEST_LINE, first);
  const headers = Object.create(null);
  for (const [name, value] of lines.map((line) => parts(HEADER, line)))
    headers[name.toLowerCase()] = [...(headers[name.toLowerCase()] ?? []), value];
  const after = text.slice(head.length + 4);
  if (headers.upgrade) return [{ method, path, headers, body: after }];

  const { "content-length": lengths = [], "transfer-encoding": codings = [] } = headers;
  ok(lengths.length + Math.min(codings.length, 1) <= 1, "the body has two lengths");
  if (codings.length > 0) parts(/(^|,)[ \t]*chunked$/i, codings.join());
  const length = Number(parts(/^(\d+)$/, lengths[0] ?? "0")[0]);
  const [body, rest] =
    codings.length > 0 ? chunkedBody(after) : [after.slice(0, length), after.slice(length)];
  return [{ method, path, headers, body }, ...requestsIn(rest)];
}

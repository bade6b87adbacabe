/** The status for a host that the rules forbid. */
export const REFUSED = 403;

/** Why the proxy did not make a connection. Its message is the answer that the jailed program gets. */
export class ProxyError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The bytes of an HTTP answer that says why, and ends its connection. */
export function answerFor(error: unknown): string {
  const status = error instanceof ProxyError ? error.status : 502;
  const text = `Toolward: ${Object(error).message}`.replace(/[^ -~]/g, "?");
  // Many clients show only the status line of a refused tunnel, so the text is there too.
  const head = [
    `HTTP/1.1 ${status} ${text}`,
    "content-type: text/plain",
    `content-length: ${text.length + 1}`,
    "connection: close",
  ];
  return `${head.join("\r\n")}\r\n\r\n${text}\n`;
}

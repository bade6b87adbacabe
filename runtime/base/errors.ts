export type ErrorKind =
  "invalid_params" | "not_found" | "forbidden" | "conflict" | "limit_exceeded" | "storage_unavailable";

/** A request that cannot be met. Its message is for the caller: one line that says what to do. */
export class RequestError extends Error {
  readonly kind: ErrorKind;
  /** For bad input: each fault with its place, so that a CLI can point at the line in the file. */
  readonly faults: Fault[] | undefined;

  constructor(kind: ErrorKind, message: string, faults?: Fault[]) {
    super(message);
    this.kind = kind;
    this.faults = faults;
  }

  static invalid(faults: Fault[]): RequestError {
    return new RequestError("invalid_params", faults.map(describeFault).join("; "), faults);
  }
}

export interface Fault {
  path: (string | number)[];
  message: string;
}

export function describeFault({ path, message }: Fault): string {
  return path.length > 0 ? `${path.join(".")}: ${message}` : message;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const QUOTED_CHARS = 80;

/** A user's value, fit for a message. */
export function quote(value: unknown): string {
  const text = typeof value === "number" ? String(value) : (JSON.stringify(value) ?? "nothing");
  return text.length > QUOTED_CHARS ? `${text.slice(0, QUOTED_CHARS)}…` : text;
}

/**
 * A request that failed. A refused or failed job does not throw this: it is a result with its own `error`.
 */
export class ToolwardError extends Error {
  override readonly name = "ToolwardError";
  /**
   * The daemon's reason, such as `not_found` or `forbidden`; or the client's: `unreachable`,
   * `unauthorized`, `closed`, or `connection_lost` when it is not known whether the request took effect.
   */
  readonly kind: string;
  /** For `invalid_params`: each fault, with its path into the params. */
  readonly faults: { path: (string | number)[]; message: string }[];

  constructor(kind: string, message: string, faults: ToolwardError["faults"] = []) {
    super(message);
    this.kind = kind;
    this.faults = faults;
  }
}

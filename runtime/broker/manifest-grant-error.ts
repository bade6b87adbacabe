/** The tool asked for something that its manifest does not grant. */
export class ManifestGrantError extends Error {
  readonly code = "not_granted";
  readonly rule: string;

  constructor(rule: string, message: string) {
    super(message);
    this.rule = rule;
  }
}

// Tells the person at a wrapped program that something waits for them, without spoiling the program's screen.
import { ellipsized } from "../../../runtime/base/ellipsized.ts";
import type { WrapView } from "../../../runtime/protocol/wraps.ts";
import type { Approval, Client } from "../../client/index.ts";
import { visibleLine } from "../../text/visible.ts";
import type { LocalTerminal } from "./local-terminal.ts";

const BELL = "\x07";
const SAVE_TITLE = "\x1b[22;2t";
const RESTORE_TITLE = "\x1b[23;2t";
/** Agents set the title too, so Toolward's is set again this often. */
const TITLE_MS = 500;
/** A refused host holds nothing up, and may stay unanswered all night. */
const HOST_TITLE_MS = 30_000;
const INPUT_CHARS = 200;

function lineOf({ id, kind, tool, input }: Approval): string {
  const shown = kind === "call" ? ` ${ellipsized(JSON.stringify(input), INPUT_CHARS)}` : "";
  const what =
    kind === "host" ? `The host ${Object(input).host} was refused` : `${tool}${shown} waits for approval`;
  return visibleLine(`toolward: ${what}. To allow it, in another terminal: toolward approve ${id}`);
}

export class ApprovalNotices implements Disposable {
  readonly #terminal: LocalTerminal;
  readonly #timer = setInterval(() => this.#tell(), TITLE_MS);
  #pending: Approval[] = [];
  #told = new Set<string>();
  #hasTitle = false;

  constructor(terminal: LocalTerminal) {
    this.#terminal = terminal;
  }

  /** Follows the plan's events after `seq`. If the connection is lost, the attachment says so. */
  follow(client: Client, { plan, started_at }: WrapView, seq: number): void {
    const refresh = async (): Promise<void> => {
      const listed = await client.call("approval.list", { plan }).catch(() => undefined);
      // A host that an earlier run was refused is no news.
      this.#pending = listed?.approvals.filter(({ created_at }) => created_at >= started_at) ?? [];
    };
    client
      .subscribe({ plan, after: seq }, ({ type }) => void (type.startsWith("approval.") && refresh()))
      .then(refresh, () => {});
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    if (this.#hasTitle) this.#terminal.screen?.write(RESTORE_TITLE);
  }

  #tell(): void {
    const { modes, screen, streams } = this.#terminal;
    if (!modes.isBetweenSequences) return;
    const news = this.#pending.filter(({ id }) => !this.#told.has(id));
    this.#told = new Set(this.#pending.map(({ id }) => id));
    if (!modes.isDrawing || !streams.includes("stderr"))
      for (const it of news) this.#terminal.say(lineOf(it));
    const first =
      this.#pending.find(({ kind }) => kind !== "host") ??
      this.#pending.find(({ created_at }) => Date.now() - Date.parse(created_at) < HOST_TITLE_MS);
    if (first) {
      const title = `\x1b]2;Approval needed: toolward approve ${first.id}\x1b\\`;
      screen?.write((this.#hasTitle ? "" : SAVE_TITLE) + title + (news.length > 0 ? BELL : ""));
    } else if (this.#hasTitle) screen?.write(RESTORE_TITLE);
    this.#hasTitle = first !== undefined;
  }
}

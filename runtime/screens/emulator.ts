// Turns a program's output into lines of styled text, as a terminal would show it. The page uses this too.
// Nothing listens to the terminal, so its answers, titles, links and clipboard go nowhere.
import xterm, { type IBufferCell, type IBufferLine } from "@xterm/headless";
import { LIMITS } from "../base/limits.ts";
import type { Screen, Span } from "../protocol/watching.ts";

export interface EmulatorOptions {
  columns: number;
  rows: number;
  /** How many lines that have scrolled off are kept. */
  scrollback: number;
  /** The output is a log: a line feed also returns to the margin, and a long line stays one line. */
  isLog?: boolean;
}

/** xterm.js carries these sequences out once for each of their count. One that goes beyond the screen is ignored. */
const REPEATED = { b: "cols", I: "cols", Z: "cols", L: "rows", M: "rows", S: "rows", T: "rows" } as const;
/** xterm.js lets other work run only between two pieces of output. */
const PIECE_LENGTH = 4096;
/** A cell can gather any number of combining marks. */
const CELL_CHARS = 16;

type Style = Omit<Span, "text">;

const colourOf = (value: number, isRgb: boolean, isDefault: boolean): Span["colour"] =>
  isDefault ? undefined : isRgb ? `#${value.toString(16).padStart(6, "0")}` : value;

/** Text that a program conceals is shown like any other. */
function styleOf(cell: IBufferCell): Style {
  if (cell.isAttributeDefault()) return {};
  return {
    colour: colourOf(cell.getFgColor(), cell.isFgRGB(), cell.isFgDefault()),
    background: colourOf(cell.getBgColor(), cell.isBgRGB(), cell.isBgDefault()),
    bold: cell.isBold() ? true : undefined,
    dim: cell.isDim() ? true : undefined,
    italic: cell.isItalic() ? true : undefined,
    underline: cell.isUnderline() ? true : undefined,
    inverse: cell.isInverse() ? true : undefined,
  };
}

const isBlank = (cell: IBufferCell | undefined): boolean =>
  !cell || (cell.getChars() === "" && cell.isBgDefault() && !cell.isInverse());

function spansOf(line: IBufferLine, columns: number, cell: IBufferCell): Span[] {
  let end = Math.min(line.length, columns);
  while (end > 0 && isBlank(line.getCell(end - 1, cell))) end--;
  const spans: Span[] = [];
  let lastLook = "";
  for (let column = 0; column < end; column++) {
    line.getCell(column, cell);
    if (cell.getWidth() === 0) continue;
    const text = cell.getChars().slice(0, CELL_CHARS) || " ";
    const style = styleOf(cell);
    const look = Object.values(style).join();
    const last = spans.at(-1);
    if (last && look === lastLook) last.text += text;
    else spans.push({ text, ...style });
    lastLook = look;
  }
  return spans;
}

/** The last lines keep their styles, and earlier ones lose them. */
function withBoundedStyles(lines: Span[][]): Span[][] {
  let left = LIMITS.screen_spans;
  const bounded = lines.toReversed().map((spans) => {
    left -= spans.length;
    return left >= 0 ? spans : [{ text: spans.map(({ text }) => text).join("") }];
  });
  return bounded.reverse();
}

export class Emulator {
  readonly #terminal: xterm.Terminal;
  readonly #options: EmulatorOptions;

  constructor(options: EmulatorOptions) {
    const { columns: cols, rows, scrollback, isLog: convertEol = false } = options;
    this.#options = options;
    this.#terminal = new xterm.Terminal({
      cols,
      rows,
      scrollback,
      convertEol,
      allowProposedApi: true,
      logLevel: "off",
    });
    for (const [final, extent] of Object.entries(REPEATED))
      this.#terminal.parser.registerCsiHandler(
        { final },
        ([count]) => Number(count) > this.#terminal[extent],
      );
  }

  /** Resolves when it, and all that was written before it, is on the screen. */
  write(output: string | Uint8Array): Promise<void> {
    for (let at = 0; at < output.length; at += PIECE_LENGTH)
      this.#terminal.write(output.slice(at, at + PIECE_LENGTH));
    return new Promise((resolve) => this.#terminal.write("", resolve));
  }

  resize(columns: number, rows: number): void {
    this.#terminal.resize(columns, rows);
  }

  get screen(): Screen {
    const { buffer, cols } = this.#terminal;
    const { active } = buffer;
    const is_full_screen = active.type === "alternate";
    const cell = active.getNullCell();
    const lines: Span[][] = [];
    for (let index = 0; index < active.length; index++) {
      const line = active.getLine(index) as IBufferLine;
      const continued = this.#options.isLog && line.isWrapped ? lines.at(-1) : undefined;
      if (continued) continued.push(...spansOf(line, cols, cell));
      else lines.push(spansOf(line, cols, cell));
    }
    while (!is_full_screen && lines.at(-1)?.length === 0) lines.pop();
    return {
      columns: cols,
      lines: withBoundedStyles(lines),
      is_cut: active.baseY >= this.#options.scrollback,
      is_full_screen,
    };
  }

  dispose(): void {
    this.#terminal.dispose();
  }
}

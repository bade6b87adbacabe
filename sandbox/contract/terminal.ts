// What the daemon and the relay of a wrapped program's terminal agree on.

/** The relay writes the terminal's output to this socket, and reads one `TerminalOrder` from each line of it. */
export const CHANNEL_FD = 6;

export interface TerminalSize {
  columns: number;
  rows: number;
}

export interface TerminalTerms extends TerminalSize {
  /** The program's streams that are the terminal. The others stay pipes. */
  streams: ("stdin" | "stdout" | "stderr")[];
}

export type TerminalOrder = { keys_base64: string } | { size: TerminalSize } | { signal: NodeJS.Signals };

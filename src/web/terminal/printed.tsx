import { useEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../../runtime/base/limits.ts";
import type { Screen } from "../../../runtime/protocol/watching.ts";
import { Emulator } from "../../../runtime/screens/emulator.ts";
import { ScreenLines } from "./screen-lines.tsx";

/** The size is that of the terminal which `shell.start` gives a program. */
const OPTIONS = { columns: 120, rows: 40, scrollback: 2000, isLog: true };
const MOST_CHARS = 2 * LIMITS.watched_output_chars;

/** What a program has printed, with its colours and returns carried out. A text that grows is not read again. */
export function Printed({ label, text, isCut = false }: { label: string; text: string; isCut?: boolean }) {
  const [screen, setScreen] = useState<Screen | undefined>(undefined);
  const shown = useRef<{ emulator: Emulator; text: string } | undefined>(undefined);
  useEffect(() => () => shown.current?.emulator.dispose(), []);
  useEffect(() => {
    const last = shown.current;
    const latest = text.slice(-MOST_CHARS);
    const goesOn = last !== undefined && latest.startsWith(last.text);
    if (!goesOn) last?.emulator.dispose();
    const now = { emulator: goesOn ? last.emulator : new Emulator(OPTIONS), text: latest };
    shown.current = now;
    void now.emulator
      .write(goesOn ? latest.slice(last.text.length) : latest)
      .then(() => shown.current === now && setScreen(now.emulator.screen));
  }, [text]);
  if (!screen) return null;
  return (
    <ScreenLines
      label={label}
      screen={{ ...screen, is_cut: screen.is_cut || isCut || text.length > MOST_CHARS }}
    />
  );
}

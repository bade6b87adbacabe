// The background processes as the machine shows them. Each has a mark in its command line, and so has its child.
import { processesWith } from "../../driver/leftovers.ts";

/** A mark is also a time for `sleep`. It holds the driver's pid, since other campaigns may share the machine. */
export const MARK_PREFIX = `600.${`${process.pid}`.padStart(8, "0")}`;
let marks = 0;

export const newMark = () => MARK_PREFIX + `${marks++}`.padStart(6, "0");

export const isThere = (mark) => processesWith(mark).length > 0;

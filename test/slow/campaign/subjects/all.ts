// The subjects that the campaign works on beside its agents' calls and files. Each has a folder of its own.

import { APPLIES } from "./applies/subject.ts";
import { GRANTS } from "./grants/subject.ts";
import { MCP } from "./mcp/subject.ts";
import { MODELS } from "./models/subject.ts";
import { PAUSES } from "./pauses/subject.ts";
import { PROCESSES } from "./processes/subject.ts";
import { PROXY } from "./proxy/subject.ts";
import { SECRETS } from "./secrets/subject.ts";
import { WRAPS } from "./wraps/subject.ts";

type Hold = (holds: unknown, otherwise: string) => void;

export type Subject = {
  /** Also the name of its part of the record. */
  name: string;
  /** Makes its part of a round's record, as plain data. */
  newRecord: () => object;
  /** Runs before the round's first daemon starts, to start servers and write files. May return settings for config.yaml. */
  prepare?: (world) => Promise<object | undefined>;
  /**
   * Works until `isOver()`, and then until it has done each thing once. Stops its servers before it resolves.
   * The kills wait for the promises that it adds to `world.beforeKills` before its first `await`.
   */
  act: (world, random, isOver: () => boolean) => Promise<void>;
  /** Runs after each kill of the daemon, before the next one starts. */
  afterKill?: (world) => Promise<void>;
  /** Runs once the round's last daemon has stopped in good order. */
  afterRound?: (world) => void;
  /**
   * Its tender moments, at which the killer aims in turn. `act` emits each on `world.moments`, perhaps with a number
   * of milliseconds over which the kills are to be spread.
   */
  aims: string[];
  /** Its checks, by promise. */
  checks: Record<string, (facts, hold: Hold) => void>;
  /** How often each of its cases happened in a round. */
  cases: (facts) => Record<string, number>;
  /** The cases that depend on luck. A short campaign does not require them, and no forgery may need one. */
  rare: string[];
  /** See forgeries/all.ts. */
  forgeries: unknown[][];
};

export const SUBJECTS: Subject[] = [PROCESSES, PROXY, SECRETS, GRANTS, PAUSES, APPLIES, MODELS, WRAPS, MCP];

/** The subjects that took part in a round. */
export const subjectsOf = (record) => SUBJECTS.filter(({ name }) => name in record);

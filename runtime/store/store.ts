import { ActivityTable } from "./activity.ts";
import { ApprovalTable } from "./approvals.ts";
import { Committer } from "./committer.ts";
import { ProfileTable, SettingTable, SnapshotTable } from "./documents.ts";
import { JobTable } from "./jobs.ts";
import { LoginTable } from "./logins.ts";
import { PinTable } from "./pins.ts";
import { PlanTable } from "./plans.ts";
import { PrunableLog } from "./prunable-log.ts";
import { ReaderTable } from "./readers.ts";
import { SecretTable } from "./secrets.ts";
import { SeenFileTable } from "./seen-files.ts";
import { SessionTable } from "./sessions.ts";
import { SpendTable } from "./spend.ts";
import { StageTable } from "./stages.ts";
import { StepTable } from "./steps.ts";
import { TrackRecords } from "./track-records.ts";

/** The one source of truth. Tables are read at any time, and written inside `commit`. */
export class Store extends Committer {
  readonly audit = new PrunableLog(this);
  readonly sessions = new SessionTable(this);
  readonly plans = new PlanTable(this);
  readonly jobs = new JobTable(this);
  readonly steps = new StepTable(this);
  readonly stages = new StageTable(this);
  readonly seenFiles = new SeenFileTable(this);
  readonly pins = new PinTable(this);
  readonly approvals = new ApprovalTable(this);
  readonly spend = new SpendTable(this);
  readonly trackRecords = new TrackRecords(this);
  readonly snapshots = new SnapshotTable(this);
  readonly profiles = new ProfileTable(this);
  readonly secrets = new SecretTable(this);
  readonly settings = new SettingTable(this);
  readonly readers = new ReaderTable(this);
  readonly activity = new ActivityTable(this);
  readonly logins = new LoginTable(this);
}

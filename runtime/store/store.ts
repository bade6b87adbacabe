import type { EventType } from "../protocol/events.ts";
import type { EventDetails, Subject } from "./audit/audit-log.ts";
import { PrunableLog } from "./audit/prunable-log.ts";
import { Committer, type InCommit } from "./engine/committer.ts";
import { ActivityTable } from "./tables/activity.ts";
import { ApprovalTable } from "./tables/approvals.ts";
import { ProfileTable, SettingTable, SnapshotTable } from "./tables/documents.ts";
import { JobTable } from "./tables/jobs.ts";
import { LoginTable } from "./tables/logins.ts";
import { McpLoginTable } from "./tables/mcp-logins.ts";
import { ModelUsageTable } from "./tables/model-usage.ts";
import { OperatorGrantTable } from "./tables/operator-grants.ts";
import { PinTable } from "./tables/pins.ts";
import { PlanTable } from "./tables/plans.ts";
import { ProcessTable } from "./tables/processes.ts";
import { ReaderTable } from "./tables/readers.ts";
import { ReportLookups } from "./tables/report-lookups.ts";
import { SecretTable } from "./tables/secrets.ts";
import { SeenFileTable } from "./tables/seen-files.ts";
import { SessionTable } from "./tables/sessions.ts";
import { SpendTable } from "./tables/spend.ts";
import { StageTable } from "./tables/stages.ts";
import { StepTable } from "./tables/steps.ts";
import { StoryTable } from "./tables/story.ts";
import { TracedJobs } from "./tables/traced-jobs.ts";
import { TrackRecords } from "./tables/track-records.ts";
import { TransferTable } from "./tables/transfers.ts";
import { WrapTable } from "./tables/wraps.ts";

/** All that the daemon remembers. Tables are read at any time, and written inside `commit`. */
export class Store extends Committer {
  readonly audit = new PrunableLog(this);
  readonly sessions = new SessionTable(this);
  readonly plans = new PlanTable(this);
  readonly jobs = new JobTable(this);
  readonly steps = new StepTable(this);
  readonly stages = new StageTable(this);
  readonly story = new StoryTable(this);
  readonly transfers = new TransferTable(this);
  readonly seenFiles = new SeenFileTable(this);
  readonly processes = new ProcessTable(this);
  readonly wraps = new WrapTable(this);
  readonly pins = new PinTable(this);
  readonly approvals = new ApprovalTable(this);
  readonly operatorGrants = new OperatorGrantTable(this);
  readonly spend = new SpendTable(this);
  readonly modelUsage = new ModelUsageTable(this);
  readonly trackRecords = new TrackRecords(this);
  readonly snapshots = new SnapshotTable(this);
  readonly profiles = new ProfileTable(this);
  readonly secrets = new SecretTable(this);
  readonly mcpLogins = new McpLoginTable(this);
  readonly settings = new SettingTable(this);
  readonly readers = new ReaderTable(this);
  readonly tracedJobs = new TracedJobs(this);
  readonly activity = new ActivityTable(this);
  readonly lookups = new ReportLookups(this);
  readonly logins = new LoginTable(this);

  /** Records an event that nothing waits for. If the commit fails, the daemon's own log says so. */
  note(type: EventType, subject: Subject, details?: EventDetails): void {
    this.commit(() => this.audit.append(type, subject, details)).catch(() => {});
  }
}

export type Transaction = InCommit<Store>;

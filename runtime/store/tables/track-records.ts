import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";

const REMEMBERED_JOBS = 100;

interface ToolRecord {
  project: string;
  tool: string;
  outcomes: string;
  successes: number;
}

interface ProjectRecord {
  project: string;
  applied_plans: number;
}

/** How tools have fared in each project: what confidence is computed from. */
export class TrackRecords {
  readonly #tools: RowCache<ToolRecord>;
  readonly #projects: RowCache<ProjectRecord>;
  readonly #tool: Statement<[string, string], ToolRecord>;
  readonly #project: Statement<[string], ProjectRecord>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#tool = db.prepare("SELECT * FROM track_records WHERE project = ? AND tool = ?");
    this.#project = db.prepare("SELECT * FROM projects WHERE project = ?");
    const putTool = db.prepare("REPLACE INTO track_records VALUES (?, ?, ?, ?)");
    const putProject = db.prepare("REPLACE INTO projects VALUES (?, ?)");
    this.#tools = new RowCache(committer, (row) =>
      putTool.run(row.project, row.tool, row.outcomes, row.successes),
    );
    this.#projects = new RowCache(committer, (row) => putProject.run(row.project, row.applied_plans));
  }

  of(project: string, tool: string): ToolRecord {
    const load = (): ToolRecord =>
      this.#tool.get(project, tool) ?? { project, tool, outcomes: "", successes: 0 };
    return this.#tools.get(`${tool} ${project}`, load);
  }

  noteJob(project: string, tool: string, succeeded: boolean): void {
    const before = this.of(project, tool);
    const outcomes = `${before.outcomes}${+succeeded}`.slice(-REMEMBERED_JOBS);
    if (outcomes === before.outcomes) return;
    this.#tools.put(`${tool} ${project}`, {
      project,
      tool,
      outcomes,
      successes: outcomes.replaceAll("0", "").length,
    });
  }

  noteApplied(project: string, change: 1 | -1): void {
    this.#projects.put(project, { project, applied_plans: this.appliedPlans(project) + change });
  }

  appliedPlans(project: string): number {
    return this.#projects.get(project, () => this.#project.get(project) ?? { project, applied_plans: 0 })
      .applied_plans;
  }
}

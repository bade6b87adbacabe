import { join } from "node:path";
import { Stage } from "../../sandbox/files/stage.ts";
import { listed } from "../../sandbox/files/tree/paths.ts";
import { gitContentsIn } from "../../sandbox/process/contents/git.ts";
import { quote, RequestError } from "../base/errors.ts";
import type { Machine } from "../config/machine.ts";
import type { BranchApply, PlanBranch } from "../plans/plan-commits.ts";
import type { Plan } from "../store/tables/plans.ts";
import { BranchNames } from "./branch-names.ts";
import { CheckedObjects } from "./checked-objects.ts";
import type { Destination } from "./destination.ts";
import { JailedGit } from "./jailed-git.ts";
import { emptyDestination, makeRepository } from "./new-repository.ts";
import { isUnseen, RepositoryView } from "./repository-view.ts";
import { inPrivateFolder, inStage, type StagedGit } from "./staged-git.ts";
import { cannotApply, receiveTips, type Tip, type Tips } from "./tips.ts";
import { Uncommitted } from "./uncommitted.ts";
import { withUnseenFiles } from "./unseen-files.ts";
import { userEditsIn, warnOfUnshown } from "./unshown-changes.ts";
import { UserRepository } from "./user-repository.ts";

/** How long a failure to read a plan's commits is remembered, while its stage stays the same. */
const FAILURE_KEPT_MS = 30_000;

export interface StageCommitsParts {
  plan: Plan;
  stage: Stage;
  /** The plan's own folder in the Toolward home. */
  folder: string;
  machine: Machine;
  memory_mb: number;
  revision(): number;
}

/** What a plain apply would bring. Its tips are those that have commits. */
interface Listing extends Tips {
  branches: PlanBranch[];
}

const NOTHING: Listing = { tips: [], branches: [], warnings: [] };

/** The tip that the plan's files go on from. If it has only committed on the user's branch, the user may have left that. */
const currentOf = ({ tips, moved_head }: Tips): Tip | undefined =>
  tips.find(({ isHead }) => isHead) ?? (moved_head ? undefined : tips.find(({ isNew }) => !isNew));

/** The commits of one open plan. One method runs at a time. */
export class StageCommits {
  readonly #parts: StageCommitsParts;
  readonly #received = new Set<string>();
  #staged: { revision: number; git: StagedGit } | undefined;
  #listed: { version: string; until_ms: number; listing: Listing } | undefined;
  #unshown: { version: string; warnings: string[] } | undefined;

  constructor(parts: StageCommitsParts) {
    this.#parts = parts;
  }

  /** It never rejects. */
  async ofPlainApply(): Promise<BranchApply> {
    const listing = await this.#list();
    const unshown = await this.#unshownIn(listing).catch(() => [
      "The plan's branches could not be compared with its files, and may hold changes that the diff does not show.",
    ]);
    return { branches: listing.branches, warnings: [...listing.warnings, ...unshown] };
  }

  async asBranch(name: string): Promise<BranchApply> {
    const { plan, stage } = this.#parts;
    const repository = await UserRepository.of(stage.tree.root);
    if (!repository)
      throw new RequestError(
        "conflict",
        `The workspace ${stage.tree.root} is in no git repository, so the branch ${quote(name)} cannot be made. Apply without a branch.`,
      );
    const destination = await repository.asDestination();
    const names = await BranchNames.beside(destination.refs.names);
    names.takeGiven(name);
    names.requireDistinct(name);
    const listing = await this.#list();
    const { tips, moved_head } = listing;
    const checked = await this.#open(destination);
    await using view = await RepositoryView.of({ tree: stage.tree, checked, repository, destination });
    const uncommitted = new Uncommitted(view);

    const own = currentOf(listing);
    const head = moved_head?.id && (await checked.git.commitOf(moved_head.id));
    const parent =
      own?.id ??
      (head ? await this.#withUnseenFiles(head, checked, destination) : await uncommitted.startingPoint());
    const { id, left_out } = await uncommitted.commitOn(parent, own?.isHead ?? false);
    const current = id ?? own?.id;
    const tip = current ?? tips[0]?.id;
    if (!tip)
      throw new RequestError(
        "conflict",
        `The plan ${plan.id} has nothing to put on the branch ${quote(name)}: it has no commits, and no changes that git would add.`,
      );
    const others: Tip[] = [];
    for (const other of tips) if ((await checked.count([other.id, `^${tip}`])) > 0) others.push(other);
    const branches = [await checked.describe(name, tip), ...(await this.#branchesAt(others, names, checked))];
    const warnings = [...listing.warnings, ...(await warnOfUnshown(view, branches, current))];
    const edited = await userEditsIn(view, tip);
    if (edited.length > 0)
      warnings.push(`The branch also holds what you had not committed of: ${listed(edited)}`);
    if (left_out.length > 0)
      warnings.push(
        `The branch leaves out the changes to these ignored or untracked paths, so they are dropped: ${listed(left_out)}`,
      );
    return { branches, warnings };
  }

  async create(branches: PlanBranch[]): Promise<void> {
    const { id } = this.#parts.plan;
    const { repository, destination } = await this.#findDestination();
    const names = await BranchNames.beside(destination.refs.names);
    for (const { name } of branches) names.takeGiven(name);
    const checked = await this.#open(destination);
    const tips = branches.map(({ tip }) => tip);
    async function fill(target: UserRepository): Promise<void> {
      await checked.send(tips, (pack) => target.receive(pack));
      await target.addBranches(branches, `toolward: apply ${id}`);
    }
    await (repository ? fill(repository) : makeRepository(destination, id, branches, fill));
  }

  /** It never rejects: what goes wrong becomes a warning. */
  async #list(): Promise<Listing> {
    try {
      const inWorkspace = await this.#inStage();
      const staged = (await inPrivateFolder(gitContentsIn(this.#parts.folder))) ?? inWorkspace;
      const listing = staged.version === undefined ? NOTHING : await this.#listCached(staged);
      const isNested = staged !== inWorkspace && inWorkspace.version !== undefined;
      const others = [...new Set([...(isNested ? [".git"] : []), ...inWorkspace.others, ...staged.others])];
      if (others.length === 0) return listing;
      const warning = `The commits of other repositories in the workspace are not applied, only their files: ${listed(others)}.`;
      return { ...listing, warnings: [...listing.warnings, warning] };
    } catch (error) {
      return { ...NOTHING, warnings: [cannotApply(error)] };
    }
  }

  async #unshownIn(listing: Listing): Promise<string[]> {
    if (listing.branches.length === 0) return [];
    const { stage, revision } = this.#parts;
    const version = `${this.#listed?.version} ${this.#listed?.until_ms} ${revision()}`;
    if (this.#unshown?.version !== version) {
      const found = await this.#findDestination();
      const checked = await this.#open(found.destination);
      await using view = await RepositoryView.of({ tree: stage.tree, checked, ...found });
      this.#unshown = {
        version,
        warnings: await warnOfUnshown(view, listing.branches, currentOf(listing)?.id),
      };
    }
    return this.#unshown.warnings;
  }

  async #findDestination(): Promise<{ repository?: UserRepository; destination: Destination }> {
    const { root } = this.#parts.stage.tree;
    const repository = await UserRepository.of(root);
    if (repository) return { repository, destination: await repository.asDestination() };
    return { destination: await emptyDestination(root, (await this.#inStage()).format ?? "sha1") };
  }

  async #inStage(): Promise<StagedGit> {
    const revision = this.#parts.revision();
    if (this.#staged?.revision !== revision)
      this.#staged = { revision, git: await inStage(this.#parts.stage.tree) };
    return this.#staged.git;
  }

  async #listCached(staged: StagedGit): Promise<Listing> {
    const { destination } = await this.#findDestination();
    if (destination.prefix && staged === this.#staged?.git)
      throw new Error("it has made a repository of its own inside yours");
    const version = `${staged.version} ${destination.refs.version}`;
    if (this.#listed?.version !== version || Date.now() > this.#listed.until_ms) {
      const listing = await this.#listAnew(staged, destination).catch(
        (error): Listing => ({ ...NOTHING, warnings: [cannotApply(error)] }),
      );
      const until_ms = listing.warnings.length > 0 ? Date.now() + FAILURE_KEPT_MS : Infinity;
      this.#listed = { version, until_ms, listing };
    }
    return this.#listed.listing;
  }

  async #listAnew(staged: StagedGit, destination: Destination): Promise<Listing> {
    const { machine, memory_mb } = this.#parts;
    if (!machine.launcher.isJail) throw new Error("git reads them only in a jail, and this machine has none");
    const checked = await this.#open(destination);
    await using jail = await machine.openTemporaryJail();
    const jailed = new JailedGit(jail, destination.history, memory_mb);
    const found = await receiveTips(staged, jailed, checked, this.#received);
    const tips: Tip[] = [];
    for (const tip of found.tips) {
      // A detached HEAD gets no branch for commits that one of the plan's branches has.
      const others = tip.branch === undefined ? found.tips.filter((it) => it !== tip) : [];
      if ((await checked.count([tip.id, ...others.map(({ id }) => `^${id}`)])) > 0)
        tips.push({ ...tip, id: await this.#withUnseenFiles(tip.id, checked, destination) });
    }
    const branches = await this.#branchesAt(tips, await BranchNames.beside(destination.refs.names), checked);
    return { ...found, tips, branches };
  }

  async #withUnseenFiles(tip: string, checked: CheckedObjects, destination: Destination): Promise<string> {
    const { tree } = this.#parts.stage;
    if (!destination.prefix && !tree.hidden.hasRules && !tree.hidden.home) return tip;
    return withUnseenFiles(checked, tip, (path) => isUnseen(tree, destination, path));
  }

  async #branchesAt(tips: Tip[], names: BranchNames, checked: CheckedObjects): Promise<PlanBranch[]> {
    const ownNames = tips.map(({ branch, isNew }) => (isNew && branch ? names.takeOwn(branch) : undefined));
    const branches: PlanBranch[] = [];
    for (const [index, { id, branch }] of tips.entries()) {
      const suffix = index === ownNames.indexOf(undefined) ? undefined : branch;
      branches.push(
        await checked.describe(ownNames[index] ?? names.takeForPlan(checked.plan.id, suffix), id),
      );
    }
    return branches;
  }

  #open(destination: Destination): Promise<CheckedObjects> {
    const { plan, folder } = this.#parts;
    // Like a projection it is a cache, which the next start of the daemon removes.
    return CheckedObjects.open(join(Stage.projectionsIn(folder), "commits"), plan, destination);
  }
}

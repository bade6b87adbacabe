export const COMMIT_LIMITS = {
  /** Branches that one plan has changed. */
  branches: 100,
  /** All branches in a plan's git folder. */
  refs: 100_000,
  /** Commits that are listed for one branch. */
  listed_commits: 100,
  subject_chars: 200,
  branch_name_bytes: 200,
  /** One run of git on a plan's commits. */
  timeout_ms: 300_000,
  /** How long a failure to read a plan's commits is remembered, while its stage stays the same. */
  failure_kept_ms: 30_000,
  /** Entries of the user's reflog that are tried as the parent of a plan's uncommitted changes. */
  reflog_entries: 50,
};

const KIB = 1024;
const MIB = 1024 * KIB;

export const DIFF_LIMITS = {
  diff_unfolded_files: 20, // Files of the user's in one ignored folder that are modified, and also those deleted or in conflict; more are folded, and counted in the fold
  diff_opened_files: 50, // Files that an opened fold shows whole; with more, its subfolders are folds
  opened_patch_bytes: 32 * KIB, // The patch of an opened fold; files that do not fit are left out, and the result says so
  brief_diff_files: 500, // Files, and also folds, in an approval's diff or an opened fold; the rest are left out, and the result says so
  brief_patch_bytes: 256 * KIB, // The patch in an approval's diff; files that do not fit are left out, and the result says so
  brief_diff_commits: 20, // Commits of one branch in an approval or the report; older ones are only counted
  patch_file_bytes: 8 * MIB, // A file in a patch for `git apply`; with a larger one, the patch is refused
  rename_similar_files: 100, // Deleted files, and also new ones, that are compared to find renames with edits; with more, only exact renames are found
  rename_similar_bytes: 256 * KIB, // A file that is compared so; a larger one is found only as an exact rename
  rename_compared_bytes: 2 * MIB, // The deleted files that are compared so, and also the new ones; with more, only exact renames are found
  rename_read_bytes: 64 * MIB, // Deleted files that one diff reads to find exact renames; further ones are shown as deleted
} as const;

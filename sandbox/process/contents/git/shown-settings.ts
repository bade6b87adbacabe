// Decides which of git's settings a jail may see.
import type { Setting } from "./config.ts";

/** git's own sections that hold no credentials. Other programs keep tokens in sections of theirs, so no others pass. */
const SECTIONS = new Set(
  `add advice alias am apply attr author blame branch checkout clean clone color column commit commitgraph committer
  core diff difftool extensions fastimport feature fetch filter format fsck gc gitflow grep help i18n index init
  interactive lfs log lsrefs mailinfo mailmap merge mergetool notes pack pager pretty protocol pull push rebase remote
  remotes repack rerere revert safe sequence showbranch sparse splitindex stash status submodule tag trailer transfer
  url user versionsort worktree`.split(/\s+/),
);

/** Signing needs the user's keys. With one of these set, git would fail in a jail. */
export const SIGNING = ["commit.gpgsign", "tag.gpgsign", "push.gpgsign", "tag.forcesignannotated"];

/** These hold credentials, or name programs and folders that a jail does not have. */
const LEFT_OUT = [
  /^(user\.signingkey|log\.showsignature|merge\.verifysignatures|init\.templatedir)$/,
  /^core\.(askpass|sshcommand|gitproxy|fsmonitor|usebuiltinfsmonitor)$/,
  /^remote\..*\.proxy$/,
  /^lfs\.(storage|customtransfer\..*|standalonetransferagent)$/,
  // A jail has no SSH keys, so a URL is better left as https.
  /^url\.(ssh:|[^/]+@[^/]*:)/,
  /^(?!alias\.).*\.[^.]*(token|password|secret)[^.]*$/,
];

/** What a credential looks like in a command line, as an alias or a filter may have. */
const CREDENTIAL =
  /authorization:|private-token:|(token|password|passwd|secret|api[_-]?key)=["']?[^\s$"']|\b(gh[pousr]_|github_pat_|glpat-)\w/i;

/** A token may stand in the place of the user's name, so that goes too, except for SSH. */
const withoutUrlCredentials = (text: string): string =>
  text
    .replace(/(ssh:\/\/[^\s/:@]*):[^\s/]*@/gi, "$1@")
    .replace(/(?<!ssh):\/\/[^\s/]*@/gi, "://")
    .replace(/^(https?:\/\/[^\s?]*)\?\S*$/i, "$1");

export function shownSettings(settings: Setting[]): Setting[] {
  return settings
    .filter(({ key }) => SECTIONS.has(key.split(".")[0] ?? "") && !LEFT_OUT.some((it) => it.test(key)))
    .filter(({ key }) => !SIGNING.includes(key))
    .map(({ key, value }) => ({
      key: key.replace(/(?<=\.).*(?=\.)/, withoutUrlCredentials),
      value: value && withoutUrlCredentials(value),
    }))
    .filter(({ key, value = "" }) => !CREDENTIAL.test(`${key} ${value}`));
}

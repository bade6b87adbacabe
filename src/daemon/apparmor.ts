// Since 23.10, Ubuntu lets a program use user namespaces only if an AppArmor profile for its path allows it.
import { shellWord } from "../../sandbox/base/shell-word.ts";

const PROFILE_FILE = "/etc/apparmor.d/toolward-bwrap";

/** Such a program gets its namespaces, but no rights in them. So bubblewrap fails at one of its first two steps. */
export const isAppArmorRefusal = (problem: string): boolean =>
  /setting up uid map: Permission denied|loopback: Failed RTM_NEW(ADDR|LINK)/.test(problem);

/** Commands that let this bubblewrap start jails. `bubblewrap` is a real path, since AppArmor follows links first. */
export function appArmorRemedy(bubblewrap: string): string {
  // AppArmor reads the path as a pattern.
  const pattern = bubblewrap.replace(/["\\*?[\]{}^@]/g, "\\$&");
  const profile = [
    "abi <abi/4.0>,",
    `profile toolward-bwrap "${pattern}" flags=(unconfined) {`,
    "  userns,",
    "}",
  ];
  return [
    "Run these commands, and start the daemon again:",
    `echo ${shellWord(profile.join("\n"))} | sudo tee ${PROFILE_FILE}`,
    `sudo apparmor_parser --replace ${PROFILE_FILE}`,
  ].join("\n");
}

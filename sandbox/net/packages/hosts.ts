export const PACKAGE_LISTS = ["@npm", "@pip", "@cargo", "@go"] as const;
export type PackageList = (typeof PACKAGE_LISTS)[number];

/** The hosts, each as `host:port`, that the user's own settings for a package manager lead to. */
export function hostsOfList(_list: PackageList): string[] {
  return [];
}

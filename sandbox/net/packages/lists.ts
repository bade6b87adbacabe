// The names of the package managers' lists of hosts. The policy imports them, so this file reads no settings.
export const PACKAGE_LISTS = ["@npm", "@pip", "@cargo", "@go"] as const;
export type PackageList = (typeof PACKAGE_LISTS)[number];

export const isPackageList = (entry: string): entry is PackageList =>
  PACKAGE_LISTS.some((list) => list === entry);

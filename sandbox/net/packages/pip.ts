// The user's settings for pip.
import { existsSync } from "node:fs";
import type { ManagerSettings } from "./manager-settings.ts";
import { pipRoutes } from "./routes.ts";
import { absolutePath, inConfigDirs, inConfigHome, inHome, words } from "./user-files.ts";

const LOCATION_KEYS = ["index-url", "extra-index-url", "find-links"];
const PASSED_KEYS = words(`
  no-index trusted-host timeout default-timeout pre prefer-binary only-binary no-binary require-hashes
  require-virtualenv break-system-packages disable-pip-version-check root-user-action progress-bar`);
/** pip's own pauses add up to 8 s for each request that cannot leave the jail. */
const JAIL_DEFAULTS = { retries: "2", "disable-pip-version-check": "true" };

type Section = Record<string, string>;

const keyOf = (name: string): string => name.toLowerCase().replaceAll("_", "-").replace(/^--/, "");

/** From the weakest to the strongest. */
function configFiles(): string[] {
  const named = absolutePath(process.env.PIP_CONFIG_FILE);
  if (named === "/dev/null") return [];
  const own = named && existsSync(named) ? [named] : [inHome(".pip/pip.conf"), inConfigHome("pip/pip.conf")];
  return [...inConfigDirs("pip/pip.conf"), "/etc/pip.conf", ...own];
}

/** Python's dialect of INI, which npm's parser misreads: a value goes on in deeper lines, and may hold `#` and `;`. */
function addSections(sections: Map<string, Section>, text: string): void {
  let section: Section = {};
  let last: { key: string; indent: number } | undefined;
  for (const line of text.split("\n").filter((it) => !/^\s*([#;]|$)/.test(it))) {
    const indent = line.search(/\S/);
    const [, name] = /^\s*\[([\w-]+)\]/.exec(line) ?? [];
    const [, key, value = ""] = /^\s*([\w-]+)\s*[=:](.*)/.exec(line) ?? [];
    if (last && indent > last.indent) {
      section[last.key] += ` ${line.trim()}`;
    } else if (name) {
      section = sections.get(name) ?? {};
      sections.set(name, section);
      last = undefined;
    } else if (key) {
      last = { key: keyOf(key), indent };
      section[last.key] = value.trim();
    }
  }
}

function passed(settings: ManagerSettings, section: Section): [string, string][] {
  settings.addCaFile(section.cert);
  return Object.entries(section).flatMap(([key, value]): [string, string][] => {
    if (!LOCATION_KEYS.includes(key)) return PASSED_KEYS.includes(key) ? [[key, value]] : [];
    const locations = words(value).flatMap((it) => settings.addLocation(it, pipRoutes) ?? []);
    return locations.length > 0 ? [[key, locations.join(" ")]] : [];
  });
}

export function readPip(settings: ManagerSettings): void {
  const sections = new Map<string, Section>([["global", { ...JAIL_DEFAULTS }]]);
  for (const file of configFiles()) addSections(sections, settings.read(file));
  const variables: Section = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      name.startsWith("PIP_") && value ? [[keyOf(name.slice("PIP_".length)), value]] : [],
    ),
  );
  for (const [key, value] of passed(settings, variables)) {
    settings.env[`PIP_${key.toUpperCase().replaceAll("-", "_")}`] = value;
  }
  const lines = [...sections].flatMap(([name, section]) => {
    const inEffect = Object.fromEntries(Object.entries(section).filter(([key]) => !(key in variables)));
    return [`[${name}]`, ...passed(settings, inEffect).map(([key, value]) => `${key} = ${value}`)];
  });
  settings.home_files[".config/pip/pip.conf"] = `${lines.join("\n")}\n`;

  const install = { ...sections.get("global"), ...sections.get("install"), ...variables };
  const hasNoIndex = /^(1|true|yes|on)$/i.test(install["no-index"] ?? "");
  if (!install["index-url"] && !hasNoIndex) settings.addDefault("https://pypi.org");
}

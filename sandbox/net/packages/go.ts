// The user's settings for go.
import type { ManagerSettings } from "./manager-settings.ts";
import { goRoutes } from "./routes.ts";
import { absolutePath, inConfigHome, words } from "./user-files.ts";

const PASSED_KEYS = words(
  "GOPROXY GOSUMDB GOPRIVATE GONOPROXY GONOSUMDB GOINSECURE GOVCS GOTOOLCHAIN GO111MODULE",
);

function passedProxies(settings: ManagerSettings, list: string): string {
  return list.replace(/[^,|]+/g, (written) => {
    const entry = written.trim();
    if (entry === "direct" || entry === "off") return entry;
    return settings.addLocation(entry.includes(":/") ? entry : `https://${entry}`, goRoutes) ?? "off";
  });
}

/** The value is a name, perhaps with `+key`, and then perhaps a URL. */
function passedChecksumDatabase(settings: ManagerSettings, value: string): string {
  const [key = "", url] = words(value);
  if (key === "off") return key;
  const location = settings.addLocation(url ?? `https://${key.split("+")[0]}`, goRoutes);
  return url && location ? `${key} ${location.replace(/\/$/, "")}` : key;
}

export function readGo(settings: ManagerSettings): void {
  const { GOENV } = process.env;
  const text = GOENV === "off" ? "" : settings.read(absolutePath(GOENV) ?? inConfigHome("go/env"));
  const file = Object.fromEntries([...text.matchAll(/^(\w+)=(.*)/gm)].map(([, key, value]) => [key, value]));
  const lines: string[] = [];
  for (const key of PASSED_KEYS) {
    let value: string | undefined = process.env[key] || file[key];
    if (!value) continue;
    if (key === "GOPROXY") value = passedProxies(settings, value);
    if (key === "GOSUMDB") value = passedChecksumDatabase(settings, value);
    if (process.env[key]) settings.env[key] = value;
    else lines.push(`${key}=${value}\n`);
  }
  settings.home_files[".config/go/env"] = lines.join("");
  if (!process.env.GOPROXY && !file.GOPROXY) settings.addDefault("https://proxy.golang.org");
  if (!process.env.GOSUMDB && !file.GOSUMDB) settings.addDefault("https://sum.golang.org");
}

// A plan's jail has two levels. The holder keeps the namespaces that last, and a root folder that is built once.
// Each program gets a bubblewrap of its own inside them, which makes that folder its root and drops all rights.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Duplex } from "node:stream";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { shellWord } from "../../base/shell-word.ts";
import { systemPath } from "../../base/system-path.ts";
import type { Mount, Overlay } from "../../contract/mount.ts";
import { isWithin } from "../../files/tree/paths.ts";
import { JAIL_HOME, type JailContents, type ShownPath } from "../contents/contents.ts";
import { coverFor } from "../contents/credentials.ts";
import { gatherContents } from "../contents/gather.ts";
import { namedRoutes, ShownSet } from "../contents/shown-set.ts";
import type { Confinement, Jail, JailSettings, JailSpec, LaunchSpec, ProcessHandle } from "../launcher.ts";
import type { PipeSupply } from "../pipes.ts";
import { spawnLeader } from "../spawn.ts";
import { limitTasks } from "../tasks.ts";
import { Holder } from "./holder.ts";
import { JailFolder } from "./jail-folder.ts";
import { FILTER_FD, JailedProcess, STATUS_FD } from "./jailed-process.ts";
import { assertMountable, fixedPathsInTmp, layoutArgs, placeOf, type RootLayout } from "./layout.ts";
import { mountOverlay } from "./overlay.ts";
import { seccompFilter } from "./seccomp.ts";

export interface JailMaker {
  bubblewrap: string;
  settings: JailSettings;
  pipes: PipeSupply;
  /** The kernel's cap on one program's tasks, if the kernel counts those by themselves. */
  taskCap(): number | undefined;
}

const NAME_SERVICE = ["/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/hosts"];
const PLAN_HOME = "plan";

const PROGRAM_OPTIONS = [
  ...["--unshare-user", "--unshare-pid", "--unshare-cgroup-try", "--cap-drop", "ALL"],
  ...["--uid", `${process.getuid?.()}`, "--gid", `${process.getgid?.()}`],
  ...["--die-with-parent", "--new-session", "--as-pid-1", "--clearenv", "--chdir", "/"],
  ...["--json-status-fd", `${STATUS_FD}`, "--seccomp", `${FILTER_FD}`],
];

/**
 * The kernel lets root write its settings in /proc even without capabilities, so for root it is read-only. Other
 * users can write only about their own processes, as a browser does to start its own sandbox.
 */
const PROC_MOUNT = ["--proc", "/proc", ...(process.getuid?.() === 0 ? ["--remount-ro", "/proc"] : [])];

export class BubblewrapJail implements Jail {
  readonly ended: Promise<void>;
  readonly #maker: JailMaker;
  readonly #holder: Holder;
  readonly #folder: JailFolder;
  readonly #contents: JailContents;
  readonly #layout: RootLayout;
  /** Shells that wait for a command, by their mount. Starting one takes longer than most commands do. */
  readonly #spares = new Map<string, JailedProcess>();

  private constructor(
    maker: JailMaker,
    holder: Holder,
    folder: JailFolder,
    contents: JailContents,
    layout: RootLayout,
  ) {
    this.#maker = maker;
    this.#holder = holder;
    this.#folder = folder;
    this.#contents = contents;
    this.#layout = layout;
    this.ended = holder.ended.then(() => this.#dismissSpares());
  }

  static async open(maker: JailMaker, spec: JailSpec): Promise<Jail> {
    const { settings } = maker;
    const { workspace, hidden, command } = spec;
    const folder = new JailFolder(join(spec.folder, "jail"));
    const contents = await gatherContents({
      settings,
      workspace,
      hidden,
      command,
      folder: join(folder.path, "contents"),
    });
    // A workspace in /opt, say, would otherwise show to programs that are not granted it.
    const isInShownFolder = contents.paths.some(({ at }) => workspace && isWithin(at, dirname(workspace)));
    const layout = {
      links: contents.links,
      paths: [
        ...contents.paths.filter((path) => !path.withWorkspace),
        ...(workspace && isInShownFolder ? [{ at: workspace, source: null }] : []),
      ],
      secret: settings.home,
      hidden: hidden?.hasRules ? workspace : undefined,
      tmp: folder.tmp,
      home: folder.home(PLAN_HOME, contents),
      empty_paths: workspace ? [workspace, ...workspacePaths(contents).map(({ at }) => at)] : [],
    };
    await folder.clearInTmp([JAIL_HOME, ...fixedPathsInTmp(layout)]);
    const holder = await Holder.start(maker.bubblewrap, holderMounts(spec, folder, layout));
    return new BubblewrapJail(maker, holder, folder, contents, layout);
  }

  get isRunning(): boolean {
    return this.#holder.isRunning;
  }

  get lastingFolders(): string[] {
    return [this.#folder.tmp, this.#folder.homes, ...writableSources(this.#contents)];
  }

  async freeSpace(): Promise<void> {
    const own = [this.#folder.tmp, this.#folder.homes].map(shellWord).join(" ");
    const commands = [
      `find ${own} -type f -size +${SANDBOX_LIMITS.large_temporary_bytes}c -delete`,
      ...writableSources(this.#layout).map((cache) => `find ${shellWord(cache)} -mindepth 1 -delete`),
    ];
    await this.#holder.run(commands.join("; ")).catch(() => {});
  }

  start({ argv, cwd, env, stdin, has_channel, is_quiet, confinement }: LaunchSpec): ProcessHandle {
    const shell =
      has_channel || hasOwnRoot(confinement)
        ? this.#startShell(confinement, has_channel)
        : this.#takeSpare(confinement.mount);
    const folder = resolve(confinement.mount?.at ?? "/tmp", cwd);
    return shell.run({ argv, cwd: folder, env: { ...this.#contents.env, ...env }, stdin, is_quiet });
  }

  inNetwork(argv: string[]): string[] {
    return this.#holder.enter(["net"], argv);
  }

  mountOverlay(workspace: string, folder: string): Promise<Overlay> {
    return mountOverlay(this.#holder, { workspace, folder }, () => this.#dismissSpares());
  }

  async close(): Promise<void> {
    await this.#holder.stop();
    await this.ended;
  }

  #takeSpare(mount: Mount | undefined): JailedProcess {
    const key = JSON.stringify(mount ?? null);
    const spare = this.#spares.get(key);
    this.#spares.delete(key);
    // The next one is started once this command is on its way.
    setImmediate(() => {
      try {
        if (this.isRunning && !this.#spares.has(key)) this.#spares.set(key, this.#startShell({ mount }));
      } catch {
        // The next command starts a shell itself, and reports why it cannot.
      }
    });
    if (spare?.isRunning) return spare;
    spare?.dismiss();
    return this.#startShell({ mount });
  }

  #dismissSpares(): void {
    for (const spare of this.#spares.values()) spare.dismiss();
    this.#spares.clear();
  }

  #startShell(confinement: Confinement, hasChannel = false): JailedProcess {
    const { bubblewrap, pipes, taskCap } = this.#maker;
    const argv = [bubblewrap, ...PROGRAM_OPTIONS, ...this.#programMounts(confinement), "/bin/sh", "-s"];
    const entering = this.#holder.enter(
      ["mount", "pid", "ipc", "uts", ...(confinement.network ? [] : ["net" as const])],
      argv,
    );
    const channels = hasChannel ? 4 : 3;
    const child = spawnLeader(entering, { channels, pipes, cwd: "/", env: { PATH: systemPath() } });
    (child.stdio.at(FILTER_FD) as Duplex).resume().end(seccompFilter());
    const cap = taskCap();
    return new JailedProcess(child, this.#holder, cap === undefined ? "" : limitTasks(cap));
  }

  #programMounts(confinement: Confinement): string[] {
    const { mount } = confinement;
    const { root } = this.#folder;
    const isOwn = hasOwnRoot(confinement);
    const secrets =
      mount && mount.folder === mount.at ? placeOf(this.#layout.secret, mount.at, mount.at) : [];
    return [
      ...(isOwn
        ? [...layoutArgs(this.#ownLayout(confinement), "/"), "--dev-bind", join(root, "dev"), "/dev"]
        : ["--dev-bind", root, "/"]),
      ...PROC_MOUNT,
      ...(mount ? workspaceMounts(mount, this.#contents) : []),
      ...secrets.flatMap((path) => ["--tmpfs", path, "--remount-ro", path]),
      ...(isOwn ? ["--remount-ro", "/"] : []),
    ];
  }

  #ownLayout({
    network,
    read_paths = [],
    program_files: { paths, links, credentials } = { paths: [], links: {}, credentials: [] },
    empty_paths = [],
    own_paths = [],
    own_home,
  }: Confinement): RootLayout {
    const layout = this.#layout;
    // bubblewrap cannot mount on a link, so each path is shown at its real place, with the links that lead there.
    const named = new ShownSet(() => false);
    for (const route of namedRoutes(read_paths, (path) => isWithin(layout.secret, path))) named.add(route);
    const covers = credentials
      .filter((path) => !named.shows(path))
      .map((path) => coverFor(path, join(this.#folder.path, "covers")));
    for (const real of paths) named.add({ real, links: [] });
    named.addLinks(Object.entries(links));
    const readable = [...(network ? NAME_SERVICE.filter(existsSync) : []), ...named.paths];
    for (const { at } of own_paths) assertMountable(layout, at);
    // The plan's commands write the package caches, and could plant code there for a server to install.
    const withoutCaches = { ...this.#contents, home_links: {} };
    return {
      ...layout,
      links: { ...layout.links, ...named.links },
      paths: [...layout.paths, ...readable.map((at) => ({ at })), ...covers, ...own_paths],
      empty_paths: [...layout.empty_paths, ...empty_paths],
      home: own_home === undefined ? layout.home : this.#folder.home(`own-${own_home}`, withoutCaches),
    };
  }
}

/** Whether a program is shown more, or other, than the holder's root. One is then built for it, which is slower. */
const hasOwnRoot = ({ mount: _, ...more }: Confinement): boolean => Object.values(more).some(Boolean);

const workspacePaths = ({ paths }: JailContents): ShownPath[] => paths.filter((path) => path.withWorkspace);

const workspaceMounts = (mount: Mount, contents: JailContents): string[] =>
  [{ at: mount.at, source: mount.folder, writable: true }, ...workspacePaths(contents)].flatMap(
    ({ at, source, writable }) => [writable && mount.writable ? "--bind" : "--ro-bind", source ?? at, at],
  );

const writableSources = ({ paths }: Pick<JailContents, "paths">): string[] =>
  paths.flatMap(({ at, source = at, writable }) => (writable && source ? source : []));

/** The holder sees the whole machine, so that it can hand parts of it on, and can write only where programs may. */
function holderMounts(spec: JailSpec, { root, proc }: JailFolder, layout: RootLayout): string[] {
  const writable = [
    ...(spec.writesInPlace && spec.workspace ? [spec.workspace] : []),
    ...writableSources(layout),
    ...(spec.command?.own_folder ? [spec.command.own_folder] : []),
    spec.folder,
  ];
  const dev = join(root, "dev");
  return [
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...writable.flatMap((path) => ["--bind", path, path]),
    // The kernel mounts a /proc only beside one that is wholly visible, and bubblewrap covers parts of root's.
    ...["--bind", "/proc", proc],
    ...["--tmpfs", root, "--dev", dev],
    ...["--size", `${SANDBOX_LIMITS.command_tmp_bytes}`, "--tmpfs", join(dev, "shm"), "--remount-ro", dev],
    ...layoutArgs(layout, root),
    ...["--remount-ro", root],
  ];
}

// Lays out a run's panes: in the tmux session that pleach was started in, or else in a detached session of their own.

import PQueue from "p-queue";
import { listPanes, literal, type PaneInfo, type Server, showMessage, tmux } from "./tmux.ts";

/** A window is split only while each pane keeps this width and height, and into at most this many panes. */
const PANE = { width: 80, height: 20, most: 4 };
const DETACHED_SIZE = ["-x", "200", "-y", "50"];
/** What follows a task's name in the name of its window. */
const MARK = { atWork: "...", needsUser: "?" };
const WINDOW_NAME = "#{P:#{@pleach-name}#{@pleach-mark} }";
const STOPPED = "The agent has stopped.";
/** The hooks from which a user may set `destroy-unattached`. In our session, a hook of our own takes the place of each. */
// oxfmt-ignore
const REPLACED_HOOKS = [
  "session-created", "client-attached", "client-detached", "client-session-changed",
  "after-new-window", "window-linked", "after-set-option",
];

export interface PaneWish {
  name: string;
  /** The pane gets a window to itself. */
  alone?: boolean | undefined;
}

export class Panes {
  readonly #server: Server;
  readonly #group: string;
  readonly #keeper: readonly string[];
  /** The keys of the panes that share their window with no other. */
  readonly #alone: Set<string> = new Set();
  /** The names of the panes that are held for their task's next attempt, and of the tasks that need the user. */
  readonly #held: Set<string> = new Set();
  readonly #needUser: Set<string> = new Set();
  /** Changes run one at a time, since each depends on the layout that the last one left. */
  readonly #changes: PQueue = new PQueue({ concurrency: 1 });

  /** `group` names the set of panes. `keeper` is a command that keeps a detached session alive while no task has a pane. */
  constructor(env: NodeJS.ProcessEnv, group: string, keeper: readonly string[]) {
    this.#server = { env };
    this.#group = group;
    this.#keeper = keeper;
  }

  /** Makes sure that there is a session to attach to. Returns the server's socket, and whether the session is ours. */
  prepare(): Promise<{ socket: string; detached: boolean }> {
    return this.#changes.add(async () => {
      const panes = await listPanes(this.#server);
      const session = await this.#findOrCreateSession(panes);
      const detached = !this.#usersSession(panes);
      // A failed task's pane may have kept the session open after an earlier supervisor ended, without its keeper.
      const hasKeeper = panes.some(({ key }) => key === this.#group);
      if (detached && this.#detachedSession(panes) && !hasKeeper)
        await this.#startKeeper(["new-window", "-t", `${session}:`]);
      return { socket: await tmux(this.#server, ["display-message", "-p", "-t", session, "#{socket_path}"]), detached };
    });
  }

  /** Starts `argv` in a pane, without a shell and without taking the focus. An older pane of that name is closed, unless it was held. */
  open({ name, alone }: PaneWish, argv: readonly string[]): Promise<void> {
    return this.#changes.add(async () => {
      const panes = await listPanes(this.#server);
      const held = this.#held.delete(name) && this.#find(panes, name);
      if (held) {
        await this.#respawn(held, argv, setLastLine(held.id, STOPPED));
        return;
      }
      const start = startArguments(argv, "#{pane_id}");
      const window = !alone && this.#windowWithRoom(panes);
      if (alone) this.#alone.add(`${this.#group}/${name}`);
      const split = window && (await tmux(this.#server, ["split-window", "-t", window, ...start]).catch(() => null));
      const id =
        split ||
        (await tmux(this.#server, ["new-window", "-t", `${await this.#findOrCreateSession(panes)}:`, ...start]));
      await tmux(
        this.#server,
        ...setOptions("-p", id, {
          "@pleach": `${this.#group}/${name}`,
          "@pleach-name": name,
          "@pleach-mark": this.#markOf(name),
          "remain-on-exit": "on",
        }),
        setLastLine(id, STOPPED),
        // Pi sets the pane's title for itself, so the border and the window's name come from our own options.
        ...setOptions("-w", id, {
          "pane-border-status": "top",
          "pane-border-format": " #{@pleach} ",
          "automatic-rename-format": WINDOW_NAME,
          "automatic-rename": "on",
        }),
        ["select-layout", "-t", id, "tiled"],
      );
      await this.#kill(panes, name);
      if (!split) await this.#outliveUsersSession(panes, id);
    });
  }

  /** Keeps the pane where it is, with the user in it, for the next `open` of that name. */
  hold(name: string): Promise<void> {
    return this.#changes.add(async () => {
      const pane = this.#find(await listPanes(this.#server), name);
      if (!pane) return;
      this.#held.add(name);
      const text = ["echo", "pleach is bringing in the newest commits..."];
      // The user may have closed the pane just now.
      await this.#respawn(pane, text, setLastLine(pane.id, "")).catch(() => {});
    });
  }

  /** Has the name of the task's window show whether it needs the user. */
  mark(name: string, { needsUser }: { needsUser: boolean }): void {
    if (needsUser === this.#needUser.has(name)) return;
    if (needsUser) this.#needUser.add(name);
    else this.#needUser.delete(name);
    this.#inBackground(async () => {
      const pane = this.#find(await listPanes(this.#server), name);
      if (!pane) return;
      // tmux renames a window only after output, or when this option is set. The user may have named the window themselves.
      const hasOurName = "#{&&:#{automatic-rename},#{m:*@pleach-mark*,#{automatic-rename-format}}}";
      const rename = ["if-shell", "-F", "-t", pane.id, hasOurName, `set-option -w -t ${pane.id} automatic-rename on`];
      await tmux(this.#server, ...setOptions("-p", pane.id, { "@pleach-mark": this.#markOf(name) }), rename);
    });
  }

  /** Shows a line in tmux's status line. */
  announce(text: string): void {
    this.#inBackground(() => showMessage(this.#server, text));
  }

  /** Resolves once every change so far has been made. */
  idle(): Promise<void> {
    return this.#changes.onIdle();
  }

  close(name: string): Promise<void> {
    return this.#changes.add(async () => this.#kill(await listPanes(this.#server), name));
  }

  /** For a change that only informs. The pane or the server may be gone, and that is no reason to fail a task. */
  #inBackground(change: () => Promise<void>): void {
    this.#changes.add(change).catch(() => {});
  }

  #markOf(name: string): string {
    return this.#needUser.has(name) ? MARK.needsUser : MARK.atWork;
  }

  #find(panes: readonly PaneInfo[], name: string): PaneInfo | undefined {
    return panes.find(({ key }) => key === `${this.#group}/${name}`);
  }

  #respawn({ id }: PaneInfo, argv: readonly string[], first: readonly string[]): Promise<string> {
    return tmux(this.#server, first, ["respawn-pane", "-k", "-t", id, ...commandArguments(argv)]);
  }

  /** A window ends with its last session. So if the user's session ends when they detach, the window joins ours too. */
  async #outliveUsersSession(panes: readonly PaneInfo[], pane: string): Promise<void> {
    const users = this.#usersSession(panes);
    if (!panes.some(({ session, endsUnattached }) => session === users && endsUnattached)) return;
    await tmux(this.#server, ["link-window", "-d", "-s", pane, "-t", `${await this.#ownSession(panes)}:`]);
  }

  async #kill(panes: readonly PaneInfo[], name: string): Promise<void> {
    for (const { id, key } of panes) {
      // The user may have closed the pane just now.
      if (key === `${this.#group}/${name}`) await tmux(this.#server, ["kill-pane", "-t", id]).catch(() => {});
    }
  }

  #windowWithRoom(panes: readonly PaneInfo[]): string | undefined {
    const eachOnce = new Map(panes.map((pane) => [pane.id, pane])).values();
    for (const [window, members] of Map.groupBy(eachOnce, (pane) => pane.window)) {
      const fits = ({ width, height, zoomed, key }: PaneInfo): boolean => {
        const capacity = Math.min(PANE.most, Math.floor(width / PANE.width) * Math.floor(height / PANE.height));
        const mayShare = key.startsWith(`${this.#group}/`) && !this.#alone.has(key);
        return mayShare && !zoomed && members.length < capacity;
      };
      if (members.every(fits)) return window;
    }
    return undefined;
  }

  #usersSession(panes: readonly PaneInfo[]): string | undefined {
    const { TMUX, TMUX_PANE } = this.#server.env;
    // TMUX ends with the session's number, which still serves when the pane that we came from has been closed.
    const pane =
      panes.find(({ id }) => id === TMUX_PANE) ??
      panes.find(({ session }) => session === `$${TMUX?.split(",").at(-1)}`);
    return TMUX ? pane?.session : undefined;
  }

  #detachedSession(panes: readonly PaneInfo[]): string | undefined {
    return panes.find(({ sessionName }) => sessionName === `pleach-${this.#group}`)?.session;
  }

  async #findOrCreateSession(panes: readonly PaneInfo[]): Promise<string> {
    return this.#usersSession(panes) ?? this.#ownSession(panes);
  }

  async #ownSession(panes: readonly PaneInfo[]): Promise<string> {
    const name = `pleach-${this.#group}`;
    const stay = ["set-option", "-t", `=${name}:`, "destroy-unattached", "off"];
    // All commands go in one call. With the user's `destroy-unattached`, the session would be gone before a second call.
    const create = (): Promise<string> =>
      this.#startKeeper(
        ["new-session", "-s", literal(name), ...DETACHED_SIZE],
        stay,
        ...REPLACED_HOOKS.map((hook) => ["set-hook", "-t", `=${name}:`, hook, stay.join(" ")]),
      );
    // A server exits with its last session, and a client that meets it just then has to try again.
    return this.#detachedSession(panes) ?? create().catch(create);
  }

  /** Starts the keeper with the tmux command `create`. Returns the id of the keeper's session. */
  async #startKeeper(create: readonly string[], ...then: (readonly string[])[]): Promise<string> {
    const start = [...create, "-n", "pleach", ...startArguments(this.#keeper, "#{session_id} #{pane_id}")];
    const [session = "", id = ""] = (await tmux(this.#server, start, ...then)).split(" ");
    await tmux(this.#server, ...setOptions("-p", id, { "@pleach": this.#group, "remain-on-exit": "off" }));
    return session;
  }
}

/** The arguments that make tmux start `argv` in the background and print `printed`. */
function startArguments(argv: readonly string[], printed: string): string[] {
  return ["-d", "-P", "-F", printed, ...commandArguments(argv)];
}

/** A pane gets the tmux server's environment, which may be stale, so the variables that our programs use are set again. */
function commandArguments(argv: readonly string[]): string[] {
  const places = ["HOME", "PLEACH_HOME", "XDG_STATE_HOME"].map((name) => `${name}=${process.env[name] ?? ""}`);
  return ["--", "/usr/bin/env", "NODE_OPTIONS=", ...places, ...argv];
}

/** What a pane shows once its program has ended, in place of "Pane is dead". A tmux before 3.3 ignores this. */
function setLastLine(pane: string, text: string): string[] {
  return ["set-option", "-pq", "-t", pane, "remain-on-exit-format", text];
}

function setOptions(scope: "-p" | "-w", pane: string, options: Record<string, string>): string[][] {
  return Object.entries(options).map(([name, value]) => ["set-option", scope, "-t", pane, name, value]);
}

import PQueue from "p-queue";
import { listPanes, literal, type PaneInfo, type Server, tmux } from "./tmux.ts";

/** A window is tiled only as far as each pane keeps this much room, and never past four. */
const PANE = { width: 80, height: 20, most: 4 };
const DETACHED_SIZE = ["-x", "200", "-y", "50"];

export interface PaneWish {
  name: string;
  /** It gets a window to itself. */
  alone?: boolean | undefined;
}

/** A group of panes: in the session that we were started in, or else in a detached one of their own. */
export class Panes {
  readonly #server: Server;
  readonly #group: string;
  readonly #keeper: readonly string[];
  /** The keys of the panes that share their window with no other. */
  readonly #alone: Set<string> = new Set();
  /** One change at a time, since each depends on the layout that the last one left. */
  readonly #turns: PQueue = new PQueue({ concurrency: 1 });

  /** `keeper` runs in a window of a detached session, and keeps that alive between panes. */
  constructor(env: NodeJS.ProcessEnv, group: string, keeper: readonly string[]) {
    this.#server = { env };
    this.#group = group;
    this.#keeper = keeper;
  }

  /** Makes sure that there is a session to attach to. Returns the server's socket, and whether the session is ours. */
  prepare(): Promise<{ socket: string; detached: boolean }> {
    return this.#turns.add(async () => {
      const panes = await listPanes(this.#server);
      const session = await this.#session(panes);
      const detached = !this.#home(panes);
      // A session that a failed task's screen has kept from an earlier go has lost its keeper.
      if (detached && this.#own(panes) && !panes.some(({ key }) => key === this.#group))
        await this.#startKeeper(["new-window", "-t", `${session}:`]);
      return { socket: await tmux(this.#server, ["display-message", "-p", "-t", session, "#{socket_path}"]), detached };
    });
  }

  /** Starts `argv` in a pane, without a shell and without taking the focus. It replaces an older pane of that name. */
  open({ name, alone }: PaneWish, argv: readonly string[]): Promise<void> {
    return this.#turns.add(async () => {
      const panes = await listPanes(this.#server);
      const start = launching(argv, "#{pane_id}");
      const roomy = !alone && this.#windowWithRoom(panes);
      if (alone) this.#alone.add(`${this.#group}/${name}`);
      const split = roomy && (await tmux(this.#server, ["split-window", "-t", roomy, ...start]).catch(() => null));
      const id = split || (await tmux(this.#server, ["new-window", "-t", `${await this.#session(panes)}:`, ...start]));
      await tmux(
        this.#server,
        ...setting("-p", id, { "@pleach": `${this.#group}/${name}`, "@pleach-name": name, "remain-on-exit": "on" }),
        // Pi sets the pane's title for itself, so the border and the window's name come from our own options.
        ...setting("-w", id, {
          "pane-border-status": "top",
          "pane-border-format": " #{@pleach} ",
          "automatic-rename-format": "#{P:#{@pleach-name} }",
          "automatic-rename": "on",
        }),
        ["select-layout", "-t", id, "tiled"],
      );
      await this.#kill(panes, name);
    });
  }

  close(name: string): Promise<void> {
    return this.#turns.add(async () => this.#kill(await listPanes(this.#server), name));
  }

  async #kill(panes: readonly PaneInfo[], name: string): Promise<void> {
    for (const { id, key } of panes) {
      // A person may have closed it just now.
      if (key === `${this.#group}/${name}`) await tmux(this.#server, ["kill-pane", "-t", id]).catch(() => {});
    }
  }

  #windowWithRoom(panes: readonly PaneInfo[]): string | undefined {
    for (const [window, members] of Map.groupBy(panes, (pane) => pane.window)) {
      const fits = ({ width, height, zoomed, key }: PaneInfo): boolean => {
        const room = Math.min(PANE.most, Math.floor(width / PANE.width) * Math.floor(height / PANE.height));
        return key.startsWith(`${this.#group}/`) && !this.#alone.has(key) && !zoomed && members.length < room;
      };
      if (members.every(fits)) return window;
    }
    return undefined;
  }

  #home(panes: readonly PaneInfo[]): string | undefined {
    const { TMUX, TMUX_PANE } = this.#server.env;
    // TMUX ends with the session's number, which still serves when the pane that we came from has been closed.
    const pane =
      panes.find(({ id }) => id === TMUX_PANE) ??
      panes.find(({ session }) => session === `$${TMUX?.split(",").at(-1)}`);
    return TMUX ? pane?.session : undefined;
  }

  #own(panes: readonly PaneInfo[]): string | undefined {
    return panes.find(({ sessionName }) => sessionName === `pleach-${this.#group}`)?.session;
  }

  async #session(panes: readonly PaneInfo[]): Promise<string> {
    const name = `pleach-${this.#group}`;
    // In one call, since with the user's `destroy-unattached` the session would be gone before a second.
    const create = (): Promise<string> =>
      this.#startKeeper(
        ["new-session", "-s", literal(name), ...DETACHED_SIZE],
        ["set-option", "-t", `=${name}:`, "destroy-unattached", "off"],
      );
    // A server exits with its last session, and a client that meets it just then has to try again.
    return this.#home(panes) ?? this.#own(panes) ?? create().catch(create);
  }

  /** Returns its session. */
  async #startKeeper(create: readonly string[], ...then: (readonly string[])[]): Promise<string> {
    const start = [...create, "-n", "pleach", ...launching(this.#keeper, "#{session_id} #{pane_id}")];
    const [session = "", id = ""] = (await tmux(this.#server, start, ...then)).split(" ");
    await tmux(this.#server, ...setting("-p", id, { "@pleach": this.#group, "remain-on-exit": "off" }));
    return session;
  }
}

/** A pane has the server's environment, which may be stale. These are the parts of it that our programs use. */
function launching(argv: readonly string[], printed: string): string[] {
  const places = ["HOME", "PLEACH_HOME", "XDG_STATE_HOME"].map((name) => `${name}=${process.env[name] ?? ""}`);
  return ["-d", "-P", "-F", printed, "--", "/usr/bin/env", "NODE_OPTIONS=", ...places, ...argv];
}

function setting(scope: "-p" | "-w", pane: string, options: Record<string, string>): string[][] {
  return Object.entries(options).map(([name, value]) => ["set-option", scope, "-t", pane, name, value]);
}

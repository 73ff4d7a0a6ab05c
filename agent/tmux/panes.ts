import PQueue from "p-queue";
import { listPanes, literal, type PaneInfo, type Server, tmux } from "./tmux.ts";

/** A window is tiled only as far as each pane keeps this much room, and never past four. */
const PANE = { width: 80, height: 20, most: 4 };
const DETACHED_SIZE = ["-x", "200", "-y", "50"];

/** A group of panes: in the session that we were started in, or else in a detached one of their own. */
export class Panes {
  readonly #server: Server;
  readonly #group: string;
  readonly #keeper: readonly string[];
  /** One change at a time, since each depends on the layout that the last one left. */
  readonly #turns: PQueue = new PQueue({ concurrency: 1 });

  /** `keeper` runs in the first window of a detached session, and keeps that alive between panes. */
  constructor(env: NodeJS.ProcessEnv, group: string, keeper: readonly string[]) {
    this.#server = { env };
    this.#group = group;
    this.#keeper = keeper;
  }

  static sessionName(group: string): string {
    return `pleach-${group}`;
  }

  /** Makes sure that there is a session to attach to. Returns the server's socket, and whether the session is ours. */
  prepare(): Promise<{ socket: string; detached: boolean }> {
    return this.#turns.add(async () => {
      const panes = await listPanes(this.#server);
      const session = await this.#session(panes);
      return {
        socket: await tmux(this.#server, ["display-message", "-p", "-t", session, "#{socket_path}"]),
        detached: !this.#home(panes),
      };
    });
  }

  /** Starts `argv` in a pane, without a shell and without taking the focus. It replaces an older pane of that name. */
  open(name: string, argv: readonly string[]): Promise<void> {
    return this.#turns.add(async () => {
      const panes = await listPanes(this.#server);
      const start = ["-d", "-P", "-F", "#{pane_id}", "--", ...argv];
      const roomy = this.#windowWithRoom(panes);
      const split = roomy && (await tmux(this.#server, ["split-window", "-t", roomy, ...start]).catch(() => null));
      const id = split || (await tmux(this.#server, ["new-window", "-t", `${await this.#session(panes)}:`, ...start]));
      const set = (scope: string, option: string, value: string): string[] => [
        "set-option",
        scope,
        "-t",
        id,
        option,
        value,
      ];
      await tmux(
        this.#server,
        set("-p", "@pleach", `${this.#group}/${name}`),
        set("-p", "@pleach-name", name),
        set("-p", "remain-on-exit", "on"),
        set("-w", "pane-border-status", "top"),
        set("-w", "pane-border-format", " #{@pleach} "),
        set("-w", "automatic-rename-format", "#{P:#{@pleach-name} }"),
        set("-w", "automatic-rename", "on"),
        ["select-pane", "-t", id, "-T", literal(name)],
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
        return key.startsWith(`${this.#group}/`) && !zoomed && members.length < room;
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

  async #session(panes: readonly PaneInfo[]): Promise<string> {
    const name = Panes.sessionName(this.#group);
    const own = async (): Promise<string | undefined> =>
      (
        await tmux(this.#server, ["list-panes", "-t", `=${name}:`, "-F", "#{session_id}"]).catch(() => undefined)
      )?.split("\n")[0];
    const create = [
      "new-session",
      "-d",
      "-s",
      literal(name),
      "-n",
      "pleach",
      ...DETACHED_SIZE,
      "-P",
      "-F",
      "#{session_id}",
      "--",
      ...this.#keeper,
    ];
    // A server exits with its last session, and a client that meets it just then has to try again.
    return this.#home(panes) ?? (await own()) ?? tmux(this.#server, create).catch(() => tmux(this.#server, create));
  }
}

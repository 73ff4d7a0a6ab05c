// Every tmux command goes through this file, except the interactive attach. No maintained library wraps tmux.

import { execa } from "execa";
import { failure, usageError } from "../../system/text/error.ts";

/** For how long a message stays in the status line, unless a key is pressed. */
const MESSAGE_MS = 6000;

/** The tmux server on this socket. Without a socket, the server that `tmux` would reach in this environment. */
export interface Server {
  socket?: string;
  env: NodeJS.ProcessEnv;
}

/** Runs the commands in one call, and returns their output. */
export async function tmux(server: Server, ...commands: (readonly string[])[]): Promise<string> {
  // An argument that ends in a semicolon would end its command.
  const args = commands.flatMap((command, at) => [
    ...(at > 0 ? [";"] : []),
    ...command.map((arg) => arg.replace(/;$/, "\\;")),
  ]);
  const result = await execa("tmux", [...(server.socket ? ["-S", server.socket] : []), ...args], {
    cwd: "/",
    env: server.env,
    extendEnv: false,
    stdin: "ignore",
    reject: false,
  });
  if (result.code === "ENOENT")
    throw usageError("tmux is not installed", "Install it (apt install tmux, brew install tmux), or leave out --tmux.");
  if (result.failed) throw failure(`tmux ${commands[0]?.[0]} failed: ${result.stderr || result.shortMessage}`);
  return result.stdout;
}

/** Escapes a name or title, in which tmux would otherwise expand `#S` and run `#(...)`. */
export function literal(text: string): string {
  return text.replaceAll("#", "##");
}

/** Returns the version. Options on single panes came with 3.0. */
export async function requireTmux(env: NodeJS.ProcessEnv): Promise<string> {
  const version = (await tmux({ env }, ["-V"])).replace(/^tmux /, "");
  if (/^[12]\./.test(version))
    throw usageError(`--tmux needs tmux 3.0 or newer, and this is ${version}`, "Upgrade tmux.");
  return version;
}

export interface PaneInfo {
  id: string;
  window: string;
  session: string;
  sessionName: string;
  width: number;
  height: number;
  zoomed: boolean;
  /** The pane's session ends when its last client leaves. */
  endsUnattached: boolean;
  /**
   * The pane's `@pleach` option: `GROUP/NAME` on a task's pane, and `GROUP` on the pane that keeps a session alive. Only
   * this proves that a pane is ours, since ids start again with each server.
   */
  key: string;
}

/** Shows a line to everyone who is attached to the server. */
export async function showMessage(server: Server, text: string): Promise<void> {
  // A message also goes through strftime.
  const message = literal(text).replaceAll("%", "%%");
  for (const client of (await tmux(server, ["list-clients", "-F", "#{client_name}"])).match(/.+/g) ?? []) {
    const show = (...flags: string[]): Promise<string> =>
      tmux(server, ["display-message", "-c", client, ...flags, "--", message]);
    // Before 3.2, tmux has no -d, and shows each message for the user's `display-time`.
    await show("-d", String(MESSAGE_MS)).catch(() => show());
  }
}

/** Empty when no server runs. The sizes are those of the pane's window. A pane is listed once for each session that has it. */
export async function listPanes(server: Server): Promise<PaneInfo[]> {
  const format =
    "#{pane_id} #{window_id} #{session_id} #{window_width} #{window_height} #{window_zoomed_flag} #{destroy-unattached} #{@pleach} #{session_name}";
  const output = await tmux(server, ["list-panes", "-a", "-F", format]).catch(() => "");
  return (output.match(/.+/g) ?? []).map((line) => {
    const [id = "", window = "", session = "", width, height, zoomed, destroys = "", key = "", ...name] =
      line.split(" ");
    return {
      id,
      window,
      session,
      sessionName: name.join(" "),
      width: Number(width),
      height: Number(height),
      zoomed: zoomed === "1",
      endsUnattached: !["0", "off", ""].includes(destroys),
      key,
    };
  });
}

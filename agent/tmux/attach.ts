import { execa } from "execa";
import { usageError } from "../../system/error.ts";
import { Panes } from "./panes.ts";
import { listPanes, tmux } from "./tmux.ts";

/** Takes the person to a pane of the group, or without a name to any. False if there is none. */
export async function goToPane(socket: string, group: string, name: string | undefined): Promise<boolean> {
  const server = { socket, env: process.env };
  const pane = (await listPanes(server)).find(({ key }) =>
    name === undefined ? key.startsWith(`${group}/`) : key === `${group}/${name}`,
  );
  const session = pane?.session ?? `=${Panes.sessionName(group)}`;
  if (
    !pane &&
    (name !== undefined ||
      !(await tmux(server, ["has-session", "-t", session]).then(
        () => true,
        () => false,
      )))
  )
    return false;

  const inside = process.env["TMUX"]?.split(",")[0] === socket;
  if (!inside && !process.stdin.isTTY) throw usageError("attach needs a terminal");
  if (pane) await tmux(server, ["select-window", "-t", pane.window], ["select-pane", "-t", pane.id]);
  if (inside) await tmux(server, ["switch-client", "-t", session]);
  else
    await execa("tmux", ["-S", socket, "attach-session", "-t", session], {
      stdio: "inherit",
      env: { TMUX: undefined },
      reject: false,
    });
  return true;
}

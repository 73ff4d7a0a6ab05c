// Takes the user to a task's tmux pane, for `pleach attach`.

import { execa } from "execa";
import { failure, usageError } from "../../system/text/error.ts";
import { listPanes, tmux } from "./tmux.ts";

/**
 * Goes to the group's pane of that name, or to its first pane. Returns false if there is no such pane. If the user is
 * not inside this tmux server already, this attaches to it, and returns only when the user has detached.
 */
export async function goToPane(socket: string, group: string, name: string | undefined): Promise<boolean> {
  const server = { socket, env: process.env };
  const panes = (await listPanes(server)).filter(({ key }) =>
    name === undefined ? key.split("/")[0] === group : key === `${group}/${name}`,
  );
  // A window may be both in the user's session and in ours.
  const pane = panes.find(({ sessionName }) => sessionName !== `pleach-${group}`) ?? panes[0];
  if (!pane) return false;

  const inside = process.env["TMUX"]?.split(",")[0] === socket;
  if (!inside && !process.stdin.isTTY)
    throw usageError("attach needs a terminal", "To follow the run without one: pleach watch");
  await tmux(server, ["select-window", "-t", `${pane.session}:${pane.window}`], ["select-pane", "-t", pane.id]);
  if (inside) {
    await tmux(server, ["switch-client", "-t", pane.session]);
    return true;
  }

  const { stderr } = await execa("tmux", ["-S", socket, "attach-session", "-t", pane.session], {
    stdio: ["inherit", "inherit", "pipe"],
    env: { TMUX: undefined },
    reject: false,
  });
  // The exit status is ignored, since attach-session also fails when the server ends with the run.
  if (stderr) throw failure(`tmux could not attach: ${stderr}`, "The run goes on. To follow it: pleach watch");
  return true;
}

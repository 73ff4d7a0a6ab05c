// Gives a pane to an agent that has no terminal interface of its own: an ACP agent or a command.

import { explain } from "../../system/text/error.ts";
import { printable } from "../../system/text/text.ts";
import { type Agent, type AgentOutcome, RESTART, type Workplace } from "../contract/agent.ts";
import type { Panes, PaneWish } from "./panes.ts";
import { openPane, type Viewer } from "./terminal.ts";

/** This much output is kept for a pane that has not started yet, or is not reading. The log has the rest. */
const BACKLOG_CHARACTERS = 64_000;
const RETRY_MS = 100;

/** Starts an agent, which passes all of its output to `show`. */
export type Showing = (place: Workplace, show: (text: string) => void) => Agent;

/** Shows the agent's output in a pane. A line typed there answers or steers the agent. Closing the pane stops the agent. */
export function startInPane(start: Showing, place: Workplace, panes: Panes, wish: PaneWish, socket: string): Agent {
  const closed = new AbortController();
  let viewer: Viewer | null = null;
  let backlog = "";
  const flush = (): void => {
    if (!viewer || !backlog) return;
    viewer.notify("show", { text: backlog });
    backlog = "";
  };
  const show = (text: string): void => {
    backlog = (backlog + printable(text.replace(/\r\n?/g, "\n"))).slice(-BACKLOG_CHARACTERS);
    if (!viewer?.congested) flush();
    else retry.refresh();
  };
  // There is no event for a pane that reads again, so a timer retries.
  const retry: NodeJS.Timeout = setTimeout(() => show(""), RETRY_MS).unref();
  const waiting = (question: string | null, takenOver?: boolean): void => {
    if (question !== null)
      show(takenOver ? "? Your turn. Type /done to have this work checked and landed.\n" : `? ${question}\n`);
    place.listener.waiting(question, takenOver);
  };
  const signal = AbortSignal.any([place.signal, closed.signal]);
  const agent = start({ ...place, signal, listener: { ...place.listener, waiting } }, show);

  async function typed(text: string): Promise<void> {
    try {
      if (text.trim() === "/done" && (await agent.finish?.())) return;
      if (text.trim() === "/sync" && place.listener.sync) return show(`${await place.listener.sync()}\n`);
      if (text.trim() && !(await agent.answer(text))) agent.send({ ids: [], text, followUp: false });
    } catch (error) {
      show(`${explain(error)}\n`);
    }
  }

  async function run(): Promise<AgentOutcome> {
    const opening = openPane(panes, wish, socket, null, typed).then(async (pane) => {
      void pane.exited.then(() => closed.abort());
      viewer = await Promise.race([pane.viewer, pane.exited.then(() => null)]);
      flush();
      return pane;
    });
    opening.catch(() => closed.abort());
    const outcome = await agent.ended;
    const pane = await opening;
    const userClosedPane = outcome.kind === "stopped" && closed.signal.aborted;
    flush();
    clearTimeout(retry);
    viewer?.close();
    await pane.close({
      keepScreen: "error" in outcome,
      restarts: outcome.kind === "stopped" && signal.reason === RESTART,
    });
    return userClosedPane ? { kind: "closed" } : outcome;
  }
  return { ...agent, ended: run() };
}

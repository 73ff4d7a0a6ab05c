// Starts the kind of agent that a task calls for, in a folder that is ready for it.

import { join } from "node:path";
import type { AcpTask } from "../../../agent/acp/conversation.ts";
import { startAcp } from "../../../agent/acp/driver.ts";
import { toGrant } from "../../../agent/acp/permissions.ts";
import { startCommand } from "../../../agent/command.ts";
import type { Agent, Message, Workplace } from "../../../agent/contract/agent.ts";
import { piArguments } from "../../../agent/pi/arguments.ts";
import { startPi } from "../../../agent/pi/driver.ts";
import { type Assignment, DELEGATES_VARIABLE, type SetupEnd } from "../../../agent/pi/protocol.ts";
import { namesTool } from "../../../agent/pi/spawners.ts";
import { ENTRY_TYPE, REWIND_TYPE } from "../../../agent/session/entry-types.ts";
import { appendToSession } from "../../../agent/session/session.ts";
import type { Panes } from "../../../agent/tmux/panes.ts";
import { type Showing, startInPane } from "../../../agent/tmux/screen.ts";
import { paneTerminal } from "../../../agent/tmux/terminal.ts";
import type { ShellResult } from "../../../system/process/shell.ts";
import { checksFolderOf } from "../../../worktrees/pool/layout.ts";
import { agentChoices, agentOf, usesPi } from "../../core/model/spec.ts";
import { findAgent } from "../../settings/agents.ts";
import { openTaskSession } from "../sessions.ts";
import type { Site } from "../site.ts";
import { forkNotice, movedNotice, setupNotice } from "./notices.ts";
import type { AttemptOrder } from "./runner.ts";

export interface Placement {
  site: Site;
  place: Workplace;
  /** The worktree's own git folder, which lies outside the worktree. */
  gitDir: string;
  /** Where to show the agent, if anywhere. */
  panes: Panes | null;
  setupFailure: ShellResult | null;
  /** Given if the agent starts while `setup` still runs, which only Pi can. */
  afterSetup?: Promise<SetupEnd>;
  /** Gives the tree of the task's files as they stand. */
  peek(): Promise<string | null>;
}

/** The part of an order that concerns the agent, and not its folder. */
export type AgentOrder = Omit<AttemptOrder, AboutTheFolder> & {
  /** Pi's dialogs are dismissed. */
  unattended?: boolean;
  /** Pi gets only the order's `context`, and not the AGENTS.md of its own folder. */
  ignoresContextFiles?: boolean;
};
type AboutTheFolder =
  | "attempt"
  | "start"
  | "base"
  | "fresh"
  | "lastFolder"
  | "signal"
  | "listener"
  | "onPlaced"
  | "onAgent"
  | "onEnded";

/** The first message of an attempt. A `silent` one holds only notices, which ask for no reply. */
type Opening = Message & { silent: boolean };

let sockets = 0;

export function startAgent(order: AgentOrder, placement: Placement): Agent {
  const { spec } = order;
  const { site, place, panes } = placement;
  sockets++;
  const socket = join(site.sockets, String(sockets));
  if (usesPi(spec)) return startPiTask(order, placement, socket);
  const start: Showing =
    spec.kind === "command"
      ? (at, show) => startCommand(at, spec.command, site.files.log("command", spec.id), show)
      : (at, show) => startAcpTask(order, { ...placement, place: at }, show);
  return panes
    ? startInPane(start, place, panes, { name: spec.id, alone: spec.interactive }, socket)
    : start(place, () => {});
}

function startPiTask(order: AgentOrder, placement: Placement, socket: string): Agent {
  const { terms, spec, lineage, team } = order;
  const { place, panes } = placement;
  const { session, fence, opening, turned } = prepareConversation(order, placement);
  const note = order.pane?.note;
  if (note) {
    appendToSession(session, [{ type: "custom_message", customType: ENTRY_TYPE, content: note.text, display: true }]);
    place.listener.delivered(note.ids);
  }
  let tools: readonly string[] = [];
  const env = { ...place.env, [DELEGATES_VARIABLE]: order.mayDelegate ? "1" : undefined };
  return startPi(
    { ...place, env },
    {
      args: piArguments({
        session,
        trusted: order.trusted,
        ignoresContextFiles: order.ignoresContextFiles,
        denied: spec.denied,
        ...agentChoices(spec, terms.settings),
      }),
      session,
      socket,
      terminal: panes && paneTerminal(panes, { name: spec.id, alone: spec.interactive }),
      unattended: order.unattended ?? false,
      afterSetup: placement.afterSetup,
      team: (call) => team(call, tools),
      turned,
      assign(greeting): Assignment {
        const { tools: named = [] } = agentChoices(spec, terms.settings);
        tools = greeting.activeTools.filter((tool) => !greeting.spawners.includes(tool) || namesTool(named, tool));
        const { text, silent, ...message } = opening();
        // A prompt that starts with a slash names a template, which would take all further text for its arguments.
        const isTemplate = spec.kind === "agent" && spec.prompt.startsWith("/") && text.startsWith(spec.prompt);
        const own = isTemplate ? spec.prompt : text;
        return {
          briefing: order.briefing,
          opening: silent ? null : { ...message, text: own },
          aside: text.slice(silent ? 0 : own.length).trim() || null,
          drivenByUser: order.drivenByUser,
          setback: order.pane?.setback ?? null,
          restarted: order.pane?.restarted ?? false,
          context: order.context,
          placeless: lineage.forked,
          named,
          denied: spec.denied ?? [],
          fence,
        };
      },
    },
  );
}

function startAcpTask(order: AgentOrder, placement: Placement, show: (text: string) => void): Agent {
  const { terms, spec, briefing } = order;
  const { session, ...conversation } = prepareConversation(order, placement);
  const { model, thinking, tools } = agentChoices(spec, terms.settings);
  const agent = findAgent(agentOf(spec), terms.settings.agents);
  const { note, setback } = order.pane ?? {};
  const unheard = [...(note?.ids ?? [])];
  const task = {
    ...conversation,
    turned: (entry: string, wrote: boolean): Promise<void> => {
      if (unheard.length > 0) placement.place.listener.delivered(unheard.splice(0));
      return conversation.turned(entry, wrote);
    },
    agent,
    grant: toGrant(tools),
    otherFolders: [conversation.fence.scratch, placement.gitDir],
    model,
    thinking,
    briefing,
    opening: (): Message | null => {
      const { silent, ...message } = conversation.opening();
      return silent ? null : message;
    },
    drivenByUser: order.drivenByUser,
    sandboxed: terms.settings.sandbox,
  };
  const started = startAcp(placement.place, task, session, show);
  if (setback) show(`It did not land: ${setback}\n`);
  if (note) {
    show(`${note.text}\n`);
    started.warn(note.text);
  }
  return started;
}

/** Readies the task's session file, and returns what every kind of agent is given. */
function prepareConversation(
  order: AgentOrder,
  { site: { files, repo, pool }, place: { cwd, env }, setupFailure, peek }: Placement,
): Pick<AcpTask, "fence" | "turned"> & { session: string; opening(): Opening } {
  const { spec, lineage, rewindTo } = order;
  const session = files.session(spec.id);
  const movedFrom = openTaskSession(files, spec, lineage, cwd);
  if (rewindTo !== null) appendToSession(session, [{ type: "custom", customType: REWIND_TYPE }], rewindTo);
  const notices = [
    lineage.forked && order.turns === 0 && forkNotice(repo.root, cwd),
    movedFrom && movedNotice(movedFrom, cwd),
    setupFailure && setupNotice(setupFailure, order.conflicts),
  ];
  return {
    session,
    fence: {
      own: cwd,
      forbidden: [repo.root, repo.commonDir, pool.folder, checksFolderOf(pool.folder)],
      logs: files.logs,
      scratch: env["PLEACH_SCRATCH"] ?? cwd,
    },
    opening(): Opening {
      const message = order.opening();
      return { ...message, text: [message.text, ...notices].filter(Boolean).join("\n\n"), silent: message.text === "" };
    },
    turned: (entry, wrote) => order.onTurn(entry, wrote ? peek : null),
  };
}

// Starts the kind of agent that a task calls for, in a folder that is ready for it.
import { join } from "node:path";
import type { Agent, Workplace } from "../../../agent/agent.ts";
import { startCommand } from "../../../agent/command.ts";
import { piArguments } from "../../../agent/pi/arguments.ts";
import { startPi } from "../../../agent/pi/driver.ts";
import { type Assignment, REWIND_TYPE } from "../../../agent/pi/protocol.ts";
import { appendToSession } from "../../../agent/pi/session.ts";
import type { Panes } from "../../../agent/tmux/panes.ts";
import { paneTerminal } from "../../../agent/tmux/terminal.ts";
import type { ShellResult } from "../../../system/shell.ts";
import { agentChoices } from "../plan/spec.ts";
import { openTaskSession } from "../sessions.ts";
import { forkNotice, movedNotice, setupNotice } from "./notices.ts";
import type { AttemptOrder } from "./runner.ts";
import type { Site } from "./site.ts";

export interface Placement {
  site: Site;
  place: Workplace;
  /** Where to show the agent, if anywhere. */
  panes: Panes | null;
  setupFailure: ShellResult | null;
  /** The tree of its files as they stand. */
  peek(): Promise<string | null>;
}

let sockets = 0;

export function startAgent(order: AttemptOrder, placement: Placement): Agent {
  const { spec } = order;
  return spec.kind === "command"
    ? startCommand(placement.place, spec.command, placement.site.files.log("command", spec.id))
    : startPiTask(order, placement);
}

function startPiTask(order: AttemptOrder, { site, place, panes, setupFailure, peek }: Placement): Agent {
  const { terms, spec, lineage, opening, team, rewindTo } = order;
  const { files, repo, pool } = site;
  const opened = openTaskSession(files, spec, lineage, place.cwd);
  if (rewindTo !== null)
    appendToSession(files.session(spec.id), [{ type: "custom", customType: REWIND_TYPE }], rewindTo);
  const notices = [
    lineage.forked && order.turns === 0 && forkNotice(repo.root, place.cwd),
    opened && movedNotice(opened, place.cwd),
    setupFailure && setupNotice(setupFailure),
  ];
  let tools: readonly string[] = [];
  return startPi(place, {
    args: piArguments({
      session: files.session(spec.id),
      trusted: order.trusted,
      ...agentChoices(spec, terms.settings),
    }),
    socket: join(site.sockets, String(++sockets)),
    terminal: panes && paneTerminal(panes, spec.id),
    team: (call) => team(call, tools),
    turned: (entry, wrote) => order.onTurn(entry, wrote ? peek : null),
    assign(greeting): Assignment {
      tools = greeting.activeTools;
      const message = opening();
      const text = [message.text, ...notices].filter(Boolean).join("\n\n");
      // A template would take all that follows its name for arguments.
      const own =
        spec.kind === "agent" && spec.prompt.startsWith("/") && text.startsWith(spec.prompt) ? spec.prompt : text;
      return {
        briefing: order.briefing,
        opening: { ...message, text: own },
        aside: text.slice(own.length).trim() || null,
        context: order.context,
        placeless: lineage.forked,
        fence: { own: place.cwd, forbidden: [repo.root, repo.commonDir, pool.folder] },
      };
    },
  });
}

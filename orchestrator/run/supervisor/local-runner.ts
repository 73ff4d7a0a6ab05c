import { join } from "node:path";
import type { Agent, Workplace } from "../../../agent/agent.ts";
import { startCommand } from "../../../agent/command.ts";
import { piArguments } from "../../../agent/pi/arguments.ts";
import { startPi } from "../../../agent/pi/driver.ts";
import { type Assignment, REWIND_TYPE } from "../../../agent/pi/protocol.ts";
import { appendToSession } from "../../../agent/pi/session.ts";
import type { Panes } from "../../../agent/tmux/panes.ts";
import { paneTerminal } from "../../../agent/tmux/terminal.ts";
import { explain } from "../../../system/error.ts";
import { subMark } from "../../../system/sweep.ts";
import type { Worktree } from "../../../worktrees/worktree.ts";
import { agentChoices, hasAgent, isReadOnly, type TaskSpec } from "../plan/spec.ts";
import { openTaskSession } from "../sessions.ts";
import { taskOf } from "../state/state.ts";
import { saveAndRelease, taskWorktree } from "../task-files.ts";
import { isBase, unrunnableOnBase, withWorkspace, type Workspace } from "../workspace.ts";
import { briefing, forkNotice, movedNotice, setupNotice } from "./briefing.ts";
import type { Run } from "./context.ts";
import type { AttemptOrder, AttemptOutcome, Runner, Salvage } from "./runner.ts";

/** Runs attempts on this machine, in worktrees of the pool. */
export class LocalRunner implements Runner {
  readonly #run: Run;
  readonly #panes: Panes;
  #sockets: number = 0;

  constructor(run: Run, panes: Panes) {
    this.#run = run;
    this.#panes = panes;
  }

  async run(order: AttemptOrder): Promise<{ outcome: AttemptOutcome; salvage: Salvage }> {
    const { spec, start: commit, signal } = order;
    const run = this.#run;
    const worktree = run.pool.acquire("work", `${run.files.id}/${spec.id}`, order.lastFolder);
    const mark = subMark(run.mark, `task/${spec.id}`);
    const setupLog = run.files.log("setup", `for-task-${spec.id}`);
    const setup = !isReadOnly(spec, run.state.settings);
    if (setup && run.state.settings.setup) order.listener.active({ doing: "setup" });

    const outcome = await withWorkspace(
      run,
      { worktree, commit, setup, mark, signal, setupLog },
      async (workspace): Promise<AttemptOutcome> => {
        const { setupFailure } = workspace;
        if (signal.aborted) return { kind: "stopped" };
        // The task's own earlier work may be what broke setup, and then its agent has to get in to mend that.
        if (setupFailure && order.fresh) {
          if (isBase(run.state, commit)) throw unrunnableOnBase(run.state, "setup", setupFailure, setupLog);
          return { kind: "setup", error: `setup ${setupFailure.how}\n${setupFailure.output}\nIts log: ${setupLog}` };
        }
        await worktree.handOver(commit);
        order.onPlaced(worktree.root, hasAgent(spec) ? run.files.session(spec.id) : null);
        const place = {
          cwd: worktree.root,
          env: { ...workspace.env, PLEACH_TASK: spec.id },
          mark,
          signal,
          listener: order.listener,
        };
        const agent =
          spec.kind === "command"
            ? startCommand(place, spec.command, run.files.log("command", spec.id))
            : this.#startPi(order, place, workspace, worktree);
        order.onAgent(agent);
        return agent.ended;
      },
    ).catch((error: unknown): AttemptOutcome => {
      run.fail(error);
      return { kind: "stopped" };
    });
    await order.onEnded();
    return { outcome, salvage: await this.#save(spec, worktree) };
  }

  async salvage(spec: TaskSpec): Promise<Salvage> {
    const worktree = taskWorktree(this.#run.pool, this.#run.files.id, spec.id);
    return worktree ? this.#save(spec, worktree) : null;
  }

  #save(spec: TaskSpec, worktree: Worktree): Promise<Salvage> {
    return saveAndRelease(worktree, this.#run.files.id, spec).catch((error: unknown) => ({
      error: explain(error),
      folder: worktree.root,
    }));
  }

  #startPi(order: AttemptOrder, place: Workplace, { setupFailure }: Workspace, worktree: Worktree): Agent {
    const { spec, opening, team, rewindTo } = order;
    const { state, files, repo, pool, sockets } = this.#run;
    const forked = state.header.parent?.fork ?? false;
    const opened = openTaskSession(files, state, spec, place.cwd);
    if (rewindTo !== null)
      appendToSession(files.session(spec.id), [{ type: "custom", customType: REWIND_TYPE }], rewindTo);
    const notices = [
      forked && taskOf(state, spec.id).used.turns === 0 && forkNotice(repo.root, place.cwd),
      opened && movedNotice(opened, place.cwd),
      setupFailure && setupNotice(setupFailure),
    ];
    let tools: readonly string[] = [];
    return startPi(place, {
      args: piArguments({
        session: files.session(spec.id),
        trusted: state.trusted,
        ...agentChoices(spec, state.settings),
      }),
      socket: join(sockets, String(++this.#sockets)),
      terminal: state.settings.tmux ? paneTerminal(this.#panes, spec.id) : null,
      team: (call) => team(call, tools),
      turned: (entry, wrote) => order.onTurn(entry, wrote ? () => worktree.peek() : null),
      assign(greeting): Assignment {
        tools = greeting.activeTools;
        const message = opening();
        const text = [message.text, ...notices].filter(Boolean).join("\n\n");
        // A template would take all that follows its name for arguments.
        const own =
          spec.kind === "agent" && spec.prompt.startsWith("/") && text.startsWith(spec.prompt) ? spec.prompt : text;
        return {
          briefing: briefing(state, spec),
          opening: { ...message, text: own },
          aside: text.slice(own.length).trim() || null,
          context: state.context,
          placeless: forked,
          fence: { own: place.cwd, forbidden: [repo.root, repo.commonDir, pool.folder] },
        };
      },
    });
  }
}

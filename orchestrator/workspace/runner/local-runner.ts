// Runs a task's agent or command on this machine: takes a worktree from the pool, runs `setup`, starts the agent, and saves
// its files afterwards. An `order` says what to run. A `site` is the supervisor or the cluster's worker that this runs in.

import { join } from "node:path";
import type { Panes } from "../../../agent/tmux/panes.ts";
import { type Mark, subMark } from "../../../system/process/marks.ts";
import { explain } from "../../../system/text/error.ts";
import type { Worktree } from "../../../worktrees/pool/worktree.ts";
import { hasAgent, isReadOnly, mayPush, type TaskSpec } from "../../core/model/spec.ts";
import { withoutPrompts } from "../../project/environment.ts";
import { slotKind } from "../sandbox.ts";
import type { Site } from "../site.ts";
import { handOver, saveAndRelease, takeWorktree, taskWorktree } from "../task-files.ts";
import { withWorkspace } from "../workspace.ts";
import { startAgent } from "./agents.ts";
import type { AttemptOrder, AttemptOutcome, Runner, SaveResult } from "./runner.ts";

/** A task's scratch folder lies in the folder of the sockets, so that it is removed with that. */
export function scratchFolder(sockets: string, run: string, task: string): string {
  return join(sockets, "scratch", run, task);
}

export class LocalRunner implements Runner {
  readonly #site: Site;
  readonly #panes: Panes | null;

  /** Without `panes` every agent runs headless. */
  constructor(site: Site, panes: Panes | null) {
    this.#site = site;
    this.#panes = panes;
  }

  async run(order: AttemptOrder): Promise<{ outcome: AttemptOutcome; save: SaveResult }> {
    const { terms, spec, start: commit, signal, listener } = order;
    const site = this.#site;
    const worktree = await takeWorktree(
      site.pool,
      slotKind("work", terms.settings),
      terms.run,
      spec.id,
      order.lastFolder,
    );
    const mark = this.#markOf(spec);
    const setupLog = site.files.log("setup", `for-task-${spec.id}`);
    const setup = !isReadOnly(spec, terms.settings);
    if (setup && terms.settings.setup) listener.active({ doing: "setup" });

    const outcome = await withWorkspace(
      {
        terms,
        around: site,
        worktree,
        commit,
        task: spec.id,
        spec,
        setup,
        push: mayPush(spec, terms.settings),
        mark,
        signal,
        setupLog,
        scratch: scratchFolder(site.sockets, terms.run, spec.id),
      },
      async ({ env, confine, setupFailure }): Promise<AttemptOutcome> => {
        if (signal.aborted) return { kind: "stopped" };
        // The task's own earlier work may be what broke setup, and then its agent has to get in to fix that.
        if (setupFailure && order.fresh) return { kind: "setup", failure: setupFailure, log: setupLog };
        listener.active({ doing: "starting" });
        await handOver(worktree, spec.id, order);
        await followTarget(order, worktree);
        await order.onPlaced(worktree.root, hasAgent(spec) ? site.files.session(spec.id) : null);
        const mayCallModel = (turn: boolean): Promise<boolean> =>
          followTarget(order, worktree).then(() => listener.mayCallModel(turn));
        const place = {
          cwd: worktree.root,
          env: withoutPrompts(env),
          mark,
          confine,
          signal,
          listener: { ...listener, mayCallModel },
        };
        const panes = terms.settings.tmux ? this.#panes : null;
        const { gitDir } = worktree.checkout;
        const agent = startAgent(order, { site, place, gitDir, panes, setupFailure, peek: () => worktree.peek() });
        order.onAgent(agent);
        return agent.ended;
      },
    ).catch((error: unknown): AttemptOutcome => ({ kind: "fault", error }));
    await order.onEnded();
    return { outcome, save: await this.#save(spec, worktree) };
  }

  async save(spec: TaskSpec): Promise<SaveResult> {
    const worktree = taskWorktree(this.#site.pool, this.#site.files.id, spec.id);
    return worktree ? this.#save(spec, worktree) : null;
  }

  #markOf(spec: TaskSpec): Mark {
    return subMark(this.#site.mark, `task/${spec.id}`);
  }

  #save(spec: TaskSpec, worktree: Worktree): Promise<SaveResult> {
    return saveAndRelease(this.#site, worktree, spec, this.#markOf(spec)).catch((error: unknown) => ({
      error: explain(error),
      folder: worktree.root,
    }));
  }
}

/** An agent can go on without the branch's newest commits, so an error only goes to the log. */
async function followTarget({ pane }: AttemptOrder, worktree: Worktree): Promise<void> {
  const branch = pane?.followedBranch();
  if (branch) await worktree.follow(branch).catch((error: unknown) => console.error(error));
}

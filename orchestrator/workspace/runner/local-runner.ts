// Runs a task's agent or command on this machine: takes a worktree from the pool, runs `setup` and the agent, and saves
// its files afterwards. An `order` says what to run. A `site` is the supervisor or the cluster's worker that this runs in.

import { join } from "node:path";
import type { Agent } from "../../../agent/contract/agent.ts";
import { needsSetupToStart } from "../../../agent/pi/early-start.ts";
import type { SetupEnd } from "../../../agent/pi/protocol.ts";
import type { Panes } from "../../../agent/tmux/panes.ts";
import { type Mark, subMark } from "../../../system/process/marks.ts";
import { survivorsOf } from "../../../system/process/sweep.ts";
import { explain } from "../../../system/text/error.ts";
import type { Worktree } from "../../../worktrees/pool/worktree.ts";
import { hasAgent, isReadOnly, mayPush, type TaskSpec, usesPi } from "../../core/model/spec.ts";
import { withoutPrompts } from "../../project/environment.ts";
import { slotKind } from "../sandbox.ts";
import type { Site } from "../site.ts";
import { handOver, saveAndRelease, takeWorktree, taskWorktree } from "../task-files.ts";
import { describeSurvivors } from "../teardown.ts";
import { withWorkspace, type Workspace, type WorkspaceOptions } from "../workspace.ts";
import { startAgent } from "./agents.ts";
import { EarlyAgent } from "./early-agent.ts";
import { setupNotice } from "./notices.ts";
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
    const { terms, spec, lastFolder } = order;
    const kind = slotKind("work", terms.settings);
    const worktree = await takeWorktree(this.#site.pool, kind, terms.run, spec.id, lastFolder);
    const outcome = await this.#work(order, worktree).catch((error: unknown): AttemptOutcome => ({
      kind: "fault",
      error,
    }));
    await order.onEnded();
    return { outcome, save: await this.#save(spec, worktree) };
  }

  async save(spec: TaskSpec): Promise<SaveResult> {
    const worktree = taskWorktree(this.#site.pool, this.#site.files.id, spec.id);
    return worktree ? this.#save(spec, worktree) : null;
  }

  async #work(order: AttemptOrder, worktree: Worktree): Promise<AttemptOutcome> {
    const { terms, spec, signal, listener } = order;
    const site = this.#site;
    const setupLog = site.files.log("setup", `for-task-${spec.id}`);
    const setup = !isReadOnly(spec, terms.settings);
    if (setup && terms.settings.setup) listener.active({ doing: "setup" });
    const placed = { worktree: worktree.root, session: hasAgent(spec) ? site.files.session(spec.id) : null };

    let early: EarlyAgent | undefined;
    const startEarly: WorkspaceOptions["beforeSetup"] = async ({ env, confine }) => {
      await order.onPlaced({ ...placed, inSetup: true });
      early = new EarlyAgent(order, withoutPrompts(env), (earlyOrder, earlyEnv, afterSetup) =>
        this.#startAgent(earlyOrder, worktree, { env: earlyEnv, confine, setupFailure: null }, afterSetup),
      );
    };
    const options = {
      terms,
      around: site,
      worktree,
      commit: order.start,
      task: spec.id,
      spec,
      setup,
      push: mayPush(spec, terms.settings),
      // Setup and the agent each have their processes swept when they end, and either may end first.
      mark: subMark(site.mark, `setup/${spec.id}`),
      signal,
      setupLog,
      beforeSetup: usesPi(spec) && !needsSetupToStart(order) ? startEarly : undefined,
      scratch: scratchFolder(site.sockets, terms.run, spec.id),
    };
    try {
      return await withWorkspace(options, async ({ confine, setupFailure, ...workspace }): Promise<AttemptOutcome> => {
        if (signal.aborted) return { kind: "stopped" };
        // The task's own earlier work may be what broke setup, and then its agent has to get in to fix that.
        if (setupFailure && order.fresh) return { kind: "setup", failure: setupFailure, log: setupLog };
        if (!early) listener.active({ doing: "starting" });
        await handOver(worktree, spec.id, order);
        await followTarget(order, worktree);
        await order.onPlaced(placed);
        const env = withoutPrompts(workspace.env);
        const outcome = await early?.proceed(env, setupFailure && setupNotice(setupFailure, order.conflicts));
        return outcome ?? this.#startAgent(order, worktree, { env, confine, setupFailure }).ended;
      });
    } finally {
      await early?.close();
      for (const text of describeSurvivors(`the setup of ${spec.id}`, survivorsOf(options.mark))) site.notice(text);
    }
  }

  #startAgent(
    order: AttemptOrder,
    worktree: Worktree,
    { env, confine, setupFailure }: Pick<Workspace, "env" | "confine" | "setupFailure">,
    afterSetup?: Promise<SetupEnd>,
  ): Agent {
    const { terms, spec, signal, listener } = order;
    const mayCallModel = (turn: boolean): Promise<boolean> =>
      followTarget(order, worktree).then(() => listener.mayCallModel(turn));
    const mark = this.#markOf(spec);
    const agent = startAgent(order, {
      site: this.#site,
      place: { cwd: worktree.root, env, mark, confine, signal, listener: { ...listener, mayCallModel } },
      gitDir: worktree.checkout.gitDir,
      panes: terms.settings.tmux ? this.#panes : null,
      setupFailure,
      afterSetup,
      peek: () => worktree.peek(),
    });
    order.onAgent(agent);
    return agent;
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

// Has a task's reviewer judge its change. The reviewer is a new agent each time, on this machine, in a worktree of which nothing
// is saved. core/tasks/verdicts.ts decides what follows.

import type { AgentOutcome, Listener } from "../../../agent/contract/agent.ts";
import { TEAM_TOOL } from "../../../agent/pi/protocol.ts";
import { Countdown } from "../../../system/process/countdown.ts";
import { subMark } from "../../../system/process/marks.ts";
import { failure } from "../../../system/text/error.ts";
import { changedPaths } from "../../../worktrees/git/commits.ts";
import { git, nulTerminated } from "../../../worktrees/git/git.ts";
import { type Checkout, readStatus } from "../../../worktrees/git/repository.ts";
import type { AttemptJob } from "../../core/model/jobs.ts";
import type { Ending, Step } from "../../core/model/records.ts";
import { needsApproval, nextAgentOf } from "../../core/model/reviewer.ts";
import { agentChoices, agentOf, type TaskSpec } from "../../core/model/spec.ts";
import { endStep, isStillAtWork } from "../../core/tasks/attempt-end.ts";
import { outOfTime, spentLimit } from "../../core/tasks/limits.ts";
import { onReply } from "../../core/tasks/providers.ts";
import { mergeOf } from "../../core/tasks/rounds.ts";
import { decideOnReview, type Verdict, withoutVerdict } from "../../core/tasks/verdicts.ts";
import { hideInFields } from "../../journal/hidden-text.ts";
import { withoutPrompts } from "../../project/environment.ts";
import { toMs } from "../../settings/duration.ts";
import { PI } from "../../settings/table.ts";
import { projectTrust } from "../../start/recipes/find.ts";
import { applyRoles } from "../../start/recipes/roles.ts";
import { type AgentOrder, type Placement, startAgent } from "../../workspace/runner/agents.ts";
import { scratchFolder } from "../../workspace/runner/local-runner.ts";
import { slotKind } from "../../workspace/sandbox.ts";
import type { Run } from "../../workspace/site.ts";
import { termsOf, withOwnWorkspace } from "../../workspace/workspace.ts";
import { isSameChange } from "./finish.ts";
import { type Span, spanOf } from "./inspection.ts";
import type { Meter } from "./meter.ts";
import { readVerdict } from "./read-verdict.ts";
import { CORRECTION, reviewerBriefing, reviewRequest } from "./review-request.ts";
import { toWorkResult } from "./work-result.ts";

const MOST_CORRECTIONS = 2;
/** Pi loads extensions, settings and system prompts from these folders of a project that it trusts. */
const PI_RESOURCES = /^\.(pi|agents)(\/|$)/i;
/** What the other agents load from a project. ACP has no way to turn that off. */
const ACP_RESOURCES =
  /(^|\/)((AGENTS|CLAUDE|GEMINI|CONTEXT)(\.\w+)?\.md$|opencode\.jsonc?$|\.mcp\.json$|\.(agents|claude|codex|gemini|opencode)(\/|$))/i;

type ReviewedChange = Span & { files: string[] };

interface Answer {
  outcome: AgentOutcome;
  verdict: Verdict | null;
}

/** Returns the steps to write to the journal. */
export async function review(run: Run, job: AttemptJob, meter: Meter, signal: AbortSignal): Promise<Step[]> {
  const { repo, state } = run;
  const { task } = job;
  const ofRound = await spanOf(run, task);
  // Like any reviewer of a pull request, this one sees all of it, and nothing that it has merged in from its base.
  const span = { ...ofRound, base: mergeOf(task)?.commit ?? task.pr?.pushed.parent ?? ofRound.base };
  const files = await changedPaths(repo, span.base, span.snapshot);
  const hasNothingNew = files.length === 0 || (await isSameChange(repo, task.passed.approval, task.change));
  const trust = projectTrust(repo.root, state.header.trust);
  const [reviewer] = await applyRoles(repo.root, [nextAgentOf(state, task)], state.settings, trust, null);
  signal.throwIfAborted();
  // A message or a decision may have come meanwhile.
  if (!reviewer || !needsApproval(state, task) || !isStillAtWork(state, task)) return [];
  if (hasNothingNew) return [{ type: "approved", task: task.spec.id, said: null }];
  return new Review(run, job, reviewer, meter, signal).carryOut({ ...span, files });
}

/** One look at one change. The run's `timeout` and `maxTurns` apply to it, and it uses up none of the task's. */
class Review {
  readonly #run: Run;
  readonly #job: AttemptJob;
  readonly #spec: TaskSpec;
  readonly #meter: Meter;
  /** Fires at a limit. Its reason, like that of `#signal`, is the task's ending. */
  readonly #limit: AbortController = new AbortController();
  readonly #signal: AbortSignal;
  #turns: number = 0;

  constructor(run: Run, job: AttemptJob, reviewer: TaskSpec, meter: Meter, signal: AbortSignal) {
    this.#run = run;
    this.#job = job;
    // The id names the session's file. No task can have an id with a "+".
    const id = `${reviewer.id}+review-${run.state.records}`;
    this.#spec = { ...reviewer, id, denied: [...(reviewer.denied ?? []), TEAM_TOOL] };
    this.#meter = meter;
    this.#signal = AbortSignal.any([signal, this.#limit.signal]);
  }

  async carryOut(change: ReviewedChange): Promise<Step[]> {
    const run = this.#run;
    const { state, files } = run;
    const { task } = this.#job;
    const spec = this.#spec;
    const limit = this.#reachedLimit({ isTurn: true });
    if (limit) return [endStep(task, withoutVerdict(limit))];

    const { model } = agentChoices(spec, state.settings);
    run.append({ type: "review began", task: task.spec.id, model, session: files.session(spec.id) });
    this.#meter.see({ doing: "its review" });
    const { outcome, verdict, edited } = await this.#inWorktree(change);

    const now = Date.now();
    const result = toWorkResult(state, { spec }, hideInFields(outcome), now);
    // A `fallback` does not stand in for a reviewer.
    if (result.is === "failed" && result.providerError)
      result.providerError.remedy = result.providerError.remedy?.replace("--fallback", "--reviewer");
    const stopReason = this.#signal.aborted ? (this.#signal.reason as Ending) : null;
    return decideOnReview(state, this.#job, { result, stopReason, verdict, edited }, { running: run.running, now });
  }

  #inWorktree(change: ReviewedChange): Promise<Answer & { edited: string[] }> {
    const run = this.#run;
    const { state, files } = run;
    const { task } = this.#job;
    const { id } = this.#spec;
    const signal = this.#signal;
    const worktree = run.pool.acquire(slotKind("work", state.settings), files.id);
    const mark = subMark(run.mark, `review/${task.spec.id}`);
    const scratch = scratchFolder(run.sockets, files.id, id);
    const copy = {
      terms: termsOf(state),
      worktree,
      commit: change.snapshot,
      task: task.spec.id,
      mark,
      signal,
      scratch,
    };
    const options = { ...copy, spec: this.#spec, setup: false, push: false, setupLog: files.log("setup", id) };

    return withOwnWorkspace(run, options, async ({ env, confine }) => {
      const { root: cwd, checkout } = worktree;
      const place = { cwd, env: withoutPrompts(env), mark, confine, signal, listener: this.#listener() };
      const unwatched = { panes: null, setupFailure: null, peek: async (): Promise<null> => null };
      const isPi = agentOf(this.#spec) === PI;
      const withheld = isPi ? [] : change.files.filter((file) => ACP_RESOURCES.test(file));
      await restoreFiles(checkout, change.base, withheld);
      const request = await reviewRequest(run, task, { ...change, withheld }, env["PLEACH_SCRATCH"] ?? scratch);
      const before = new Set(await readStatus(checkout));
      const answer = await this.#ask(request, change, { site: run, place, gitDir: checkout.gitDir, ...unwatched });
      const changed = (await readStatus(checkout)).flatMap((line) => (before.has(line) ? [] : line.slice(3)));
      // Pi's extensions keep their state there.
      return { ...answer, edited: changed.filter((path) => !PI_RESOURCES.test(path)) };
    });
  }

  /** Asks again, in the same conversation, while the answer holds no verdict. */
  async #ask(request: string, change: ReviewedChange, placement: Placement): Promise<Answer> {
    const { state } = this.#run;
    const clock = new Countdown(
      () => toMs(state.settings.timeout),
      () => this.#stop(outOfTime(state, { spec: this.#spec })),
    );
    try {
      for (let corrections = 0; ; corrections++) {
        const order = this.#order(corrections === 0 ? request : CORRECTION, change);
        const outcome = await startAgent(order, placement).ended;
        if (outcome.kind !== "done") return { outcome, verdict: null };
        this.#noteReply();
        const verdict = readVerdict(hideInFields(outcome).summary ?? "", request);
        if (verdict || corrections === MOST_CORRECTIONS) return { outcome, verdict };
      }
    } finally {
      clock.stop();
    }
  }

  #order(text: string, { files }: ReviewedChange): AgentOrder {
    const { state } = this.#run;
    return {
      terms: termsOf(state),
      spec: this.#spec,
      briefing: reviewerBriefing(this.#spec),
      // A change must not be able to load an extension, a system prompt or an AGENTS.md into its own reviewer.
      trusted: state.pi.trusted && !files.some((file) => PI_RESOURCES.test(file)),
      ignoresContextFiles: true,
      context: state.pi.context,
      lineage: { base: state.header.base, parentSession: this.#job.task.session, forked: false },
      turns: this.#turns,
      conflicts: [],
      rewindTo: null,
      mayDelegate: false,
      drivenByUser: false,
      unattended: true,
      opening: () => ({ ids: [], text, followUp: false }),
      onTurn: async () => this.#noteReply(),
      team: () => Promise.reject(failure("a reviewer works alone")),
    };
  }

  #listener(): Listener {
    const { task } = this.#job;
    return {
      mayCallModel: async (isTurn): Promise<boolean> => {
        const limit = this.#reachedLimit({ isTurn });
        if (limit) this.#stop(limit);
        if (isTurn) this.#turns++;
        return !this.#signal.aborted;
      },
      spent: (cost): void => {
        if (cost !== task.reviews.at(-1)?.cost) this.#run.append({ type: "review cost", task: task.spec.id, cost });
      },
      delivered: (): void => {},
      active: ({ doing }): void => this.#meter.see({ doing: doing && `its review: ${doing}` }),
      waiting: (question): void => {
        if (question !== null) this.#stop({ is: "failed", reason: "agent", error: "it waited for a person" });
      },
    };
  }

  #reachedLimit({ isTurn }: { isTurn: boolean }): Ending | null {
    const usedBefore = { repairs: 0, turns: 0, ms: 0 };
    const used = { ...usedBefore, turns: this.#turns };
    return spentLimit(this.#run.state, { spec: this.#spec, used, usedBefore }, isTurn);
  }

  #stop(ending: Ending): void {
    this.#limit.abort(withoutVerdict(ending));
  }

  #noteReply(): void {
    this.#run.append(...onReply(this.#run.state, this.#job));
  }
}

/** Puts these files back as the commit has them, and removes those that it lacks. */
async function restoreFiles(checkout: Checkout, commit: string, files: readonly string[]): Promise<void> {
  if (files.length === 0) return;
  const restore = ["restore", `--source=${commit}`, "--staged", "--worktree", "--ignore-skip-worktree-bits"];
  const fromInput = ["--pathspec-from-file=-", "--pathspec-file-nul"];
  await git(checkout, ["--literal-pathspecs", ...restore, ...fromInput], nulTerminated(files));
}

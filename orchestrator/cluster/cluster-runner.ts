// The runner of a run on a cluster. It queues each attempt for whichever worker takes it, and then puts that worker's
// work on the task's branch.

import { setTimeout as delay } from "node:timers/promises";
import { explain } from "../../system/text/error.ts";
import { commitTree, isAncestor, treeOf } from "../../worktrees/git/commits.ts";
import { findBranch, setBranch } from "../../worktrees/land/branches.ts";
import { taskBranch } from "../core/model/names.ts";
import type { TaskSpec } from "../core/model/spec.ts";
import { findTask } from "../core/model/state.ts";
import type { Task } from "../core/model/task.ts";
import type { ClusterAddress } from "../settings/credentials.ts";
import type { AttemptOrder, AttemptOutcome, Runner, SaveResult } from "../workspace/runner/runner.ts";
import type { Run } from "../workspace/site.ts";
import { HEARTBEAT_MS } from "./channel.ts";
import { DeclinedWorkers } from "./declined-workers.ts";
import { Dispatcher, type WaitReason } from "./dispatcher.ts";
import { attemptRef, runRefs } from "./protocol.ts";
import { RemoteAttempt, type RemoteResult } from "./remote-attempt.ts";
import { hasUncollectedWork, locateRemote, RemoteRefs } from "./remote-refs.ts";
import { requireServer, serverName } from "./server.ts";
import { StartCommits } from "./start-commits.ts";

/** After this many lost attempts in a row, the task itself is the likely cause. */
const MOST_LOSSES = 3;
/**
 * How long to wait before a job is queued again after its worker was turned away. BullMQ gives a waiting job to a worker
 * that is just finishing one, ahead of the idle workers, so that worker has to finish first.
 */
const TURNED_AWAY_MS = 100;

interface Connection {
  dispatcher: Dispatcher;
  remoteUrl: string;
}

export class ClusterRunner implements Runner {
  readonly #run: Run;
  /** Saves worktrees on this machine: from `pleach attach`, or from before the run moved to the cluster. */
  readonly #local: Runner;
  readonly #server: ClusterAddress;
  readonly #remote: string;
  readonly #refs: RemoteRefs;
  readonly #starts: StartCommits;
  readonly #lossesByTask: Map<string, number> = new Map();
  /** Refs that have been collected, although the journal says that their tasks still have files on a worker. */
  readonly #collectedRefs: Set<string> = new Set();
  /** Null until the first attempt needs the server. */
  #connection: Promise<Connection> | null = null;

  constructor(run: Run, local: Runner, server: ClusterAddress, remote: string) {
    this.#run = run;
    this.#local = local;
    this.#server = server;
    this.#remote = remote;
    this.#refs = new RemoteRefs(run.repo, run.files.id, remote, run.halted);
    this.#starts = new StartCommits(run);
  }

  async run(order: AttemptOrder): Promise<{ outcome: AttemptOutcome; save: SaveResult }> {
    const task = findTask(this.#run.state, order.spec.id);
    const ref = this.#refOf(task);
    const result = await this.#dispatch(order, ref).catch((error: unknown): RemoteResult => {
      // Without the server or the remote, no other task can start either.
      if (error !== this.#run.halted.reason) this.#run.fail(error);
      return { outcome: { kind: "stopped" } };
    });
    await order.onEnded();
    if (!hasUncollectedWork(task)) this.#refs.remove(ref);
    const collected = await this.#collect(task, result.saved);
    const wasCollected = collected !== null && "commit" in collected;
    if (result.unsaved && wasCollected) this.#collectedRefs.add(ref);
    return { outcome: this.#limitLosses(task, result), save: result.unsaved ?? collected };
  }

  async save(spec: TaskSpec): Promise<SaveResult> {
    const collected = await this.#collect(findTask(this.#run.state, spec.id));
    if (collected && "error" in collected) return collected;
    return (await this.#local.save(spec)) ?? collected;
  }

  async tidy(): Promise<void> {
    const { state, files } = this.#run;
    const connection = await this.#connection?.catch(() => null);
    this.#connection = null;
    await connection?.dispatcher.close();
    const tasks = [...state.tasks.values()];
    if (tasks.every(({ attempts }) => attempts === 0)) return;
    const uncollected = tasks
      .filter(hasUncollectedWork)
      .map((task) => this.#refOf(task))
      .filter((ref) => !this.#collectedRefs.has(ref));
    await this.#refs.clear(new Set(uncollected)).catch((error: unknown) => {
      console.error(error);
      this.#noticeOnce(
        `refs may be left under ${runRefs(files.id)}/ on ${this.#remote}. \`pleach resume\` removes them`,
      );
    });
  }

  /** Queues the attempt again and again, until a worker carries it out or it is stopped. */
  async #dispatch(order: AttemptOrder, ref: string): Promise<RemoteResult> {
    const showStatus = (doing: string): void => order.listener.active({ doing });
    this.#connection ??= this.#connect();
    const { dispatcher, remoteUrl } = await this.#connection;
    showStatus(`pushing its files to ${this.#remote}`);
    const startPlan = await this.#starts.plan(order.start);
    if (startPlan.pushed !== order.start) await this.#refs.setWithheld(ref, order.start);
    await this.#refs.create(ref, startPlan.pushed);

    showStatus("waiting for a worker");
    const declinedWorkers = new DeclinedWorkers();
    for (;;) {
      const attempt = new RemoteAttempt(this.#run, order, {
        remoteUrl,
        refs: this.#refs,
        ref,
        startPlan,
        onWaiting: (reason) => showStatus(this.#explainWait(reason)),
        admits: (worker) => declinedWorkers.admit(worker),
      });
      const withdrawJob = dispatcher.addJob(attempt);
      const result = await attempt.ended.finally(withdrawJob);
      if (result.turnedAway) {
        await delay(TURNED_AWAY_MS);
        continue;
      }
      if (!result.declined) return result;
      declinedWorkers.add(attempt.worker);
      // Git's own message follows these words, and may differ each time.
      const [withoutGitMessage] = result.declined.split(" failed on ");
      this.#noticeOnce(result.declined, withoutGitMessage);
      showStatus(`waiting for another worker: ${result.declined}`);
      // A worker that declines is idle, and would get the job again at once.
      await delay(HEARTBEAT_MS, null, { signal: order.signal }).catch(() => {});
    }
  }

  async #connect(): Promise<Connection> {
    const [remoteUrl] = await Promise.all([locateRemote(this.#run.repo, this.#remote), requireServer(this.#server)]);
    return { dispatcher: new Dispatcher(this.#server), remoteUrl };
  }

  /** Returns the task's status. A reason that the user can fix also gets a notice in the run's summary. */
  #explainWait(reason: WaitReason): string {
    const server = serverName(this.#server);
    switch (reason) {
      case "busy":
        return "waiting for a free worker";
      case "no worker":
        this.#noticeOnce(
          `tasks had to wait, since no worker with this version of pleach was connected. To start one: pleach worker ${this.#server.url}`,
        );
        return "waiting for a worker: none is connected";
      case "no server":
        this.#noticeOnce(`tasks had to wait, since ${server} was out of reach`);
        return `waiting for ${server} to come back`;
    }
  }

  /** A lost attempt is queued again, unless the task has lost `MOST_LOSSES` in a row. Then the task fails. */
  #limitLosses({ spec }: Task, { outcome, shuttingDown }: RemoteResult): AttemptOutcome {
    const earlier = this.#lossesByTask.get(spec.id) ?? 0;
    this.#lossesByTask.delete(spec.id);
    if (outcome.kind !== "lost") return outcome;
    const losses = shuttingDown ? earlier : earlier + 1;
    if (losses === MOST_LOSSES)
      return { kind: "killed", error: `${losses} attempts in a row were lost. The last time, ${outcome.error}` };
    this.#lossesByTask.set(spec.id, losses);
    return outcome;
  }

  /** Puts what the task's worker sent last on the task's branch: the saved files, or else the last checkpoint. */
  async #collect(task: Task, saved?: RemoteResult["saved"]): Promise<SaveResult> {
    if (!hasUncollectedWork(task)) return null;
    const { repo, files } = this.#run;
    const ref = this.#refOf(task);
    const branchName = taskBranch(files.id, task.spec.id);
    try {
      const [sent, branch] = await Promise.all([this.#refs.read(ref), findBranch(repo, branchName)]);
      if (sent === null) return null;
      // A task's branch never loses a commit, so a tip that the worker's commit lacks becomes a second parent.
      const commit =
        branch && !(await isAncestor(repo, branch.commit, sent))
          ? await commitTree(repo, await treeOf(repo, sent), [sent, branch.commit], "Save a worker's files")
          : sent;
      await setBranch(repo, branchName, commit, branch);
      this.#refs.remove(ref);
      return { unmerged: [], conflicts: [], findings: task.findings, ...saved, commit };
    } catch (error) {
      return { error: explain(error), folder: `${ref} on ${this.#remote}` };
    }
  }

  #refOf({ spec, attempts }: Task): string {
    return attemptRef(this.#run.files.id, spec.id, attempts);
  }

  /** Gives the notice, unless the run already has one that starts with `prefix`. */
  #noticeOnce(text: string, prefix: string = text): void {
    if (!this.#run.state.notices.some((given) => given.startsWith(prefix))) this.#run.notice(text);
  }
}

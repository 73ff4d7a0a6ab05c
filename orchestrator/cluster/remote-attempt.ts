// The supervisor's side of one attempt on a worker. It turns the worker's calls into calls on the `AttemptOrder`.

import { existsSync } from "node:fs";
import type { Agent, AgentOutcome } from "../../agent/contract/agent.ts";
import { reopenSession } from "../../agent/session/session.ts";
import { LineReader } from "../../system/files/line-reader.ts";
import { hideSecrets } from "../../system/secrets/hide.ts";
import { failure } from "../../system/text/error.ts";
import { oneLine } from "../../system/text/text.ts";
import { hasAgent } from "../core/model/spec.ts";
import { findTask } from "../core/model/state.ts";
import { keepSecrets } from "../journal/run-secrets.ts";
import type { AttemptOrder, AttemptOutcome } from "../workspace/runner/runner.ts";
import type { Run } from "../workspace/site.ts";
import type { Channel } from "./channel.ts";
import type { JobListener, WaitReason } from "./dispatcher.ts";
import { IncomingPack, sendPack } from "./packs.ts";
import { type ClusterPeer, openClusterPeer } from "./peer.ts";
import {
  type Assignment,
  objectIdSchema,
  sharedSettings,
  type SupervisorMethods,
  type WorkerBrief,
  type WorkerMethods,
  type WorkerResult,
} from "./protocol.ts";
import type { RemoteRefs } from "./remote-refs.ts";
import { appendLines, sharedPath, toMessages } from "./shared-files.ts";
import type { StartPlan } from "./start-commits.ts";

export interface RemoteResult extends WorkerResult<AttemptOutcome> {
  /** The worker was not admitted, and has been told nothing of the task. */
  turnedAway?: boolean;
}

export interface RemoteAttemptOptions {
  remoteUrl: string;
  refs: RemoteRefs;
  /** The attempt's ref on the remote. */
  ref: string;
  startPlan: StartPlan;
  onWaiting(reason: WaitReason): void;
  admits(worker: string): boolean;
}

export class RemoteAttempt implements JobListener {
  readonly #result: PromiseWithResolvers<RemoteResult> = Promise.withResolvers();
  readonly ended: Promise<RemoteResult> = this.#result.promise;
  readonly #run: Run;
  readonly #order: AttemptOrder;
  readonly #options: RemoteAttemptOptions;
  readonly #incomingPack: IncomingPack;
  #peer: ClusterPeer<WorkerMethods> | null = null;
  #worker: string = "a worker";
  #isPlaced: boolean = false;
  #hasOpenQuestion: boolean = false;
  /** The cost of turns that were lost with an earlier worker. The conversation lacks them, and so does its total. */
  #costOfLostTurns: number | undefined;

  constructor(run: Run, order: AttemptOrder, options: RemoteAttemptOptions) {
    this.#run = run;
    this.#order = order;
    this.#options = options;
    this.#incomingPack = new IncomingPack(run);
    const stop = (): void => (this.#peer ? this.#peer.notify("stop", {}) : this.#end({ kind: "stopped" }));
    if (order.signal.aborted) stop();
    order.signal.addEventListener("abort", stop);
    void this.ended.then(() => order.signal.removeEventListener("abort", stop));
  }

  get worker(): string {
    return this.#worker;
  }

  onWaiting(reason: WaitReason): void {
    this.#options.onWaiting(reason);
  }

  onRefused(error: unknown): void {
    if (!this.#peer) this.#end({ kind: "fault", error });
  }

  onClaimed(channel: Channel): void {
    this.#peer = openClusterPeer<WorkerMethods, SupervisorMethods>(channel, this.#methods(), (fingerprints) =>
      this.#endOnError(() => keepSecrets(this.#run.files.folder, fingerprints)),
    );
    void this.#peer.closed.then(() => this.onStalled());
    void this.ended.then(() => {
      // A worker that comes back after the attempt has ended must not be heard.
      channel.destroy();
      this.#incomingPack.discard();
    });
  }

  onStalled(): void {
    this.#end({ kind: "lost", error: `contact with ${this.#worker} was lost` });
  }

  #methods(): SupervisorMethods {
    const order = this.#order;
    const { spec, listener } = order;
    const { refs, ref } = this.#options;
    return {
      claim: ({ worker }) => this.#claim(worker),
      sendStart: () => this.#sendStart(),
      placed: async ({ folder, inSetup }) => {
        const session = hasAgent(spec) ? this.#run.files.session(spec.id) : null;
        const isFirstCall = !this.#isPlaced;
        this.#isPlaced = true;
        // Our copy of the session names the worker's folder, so that the next worker can tell that the files have moved.
        if (session && isFirstCall) reopenSession(session, folder);
        await order.onPlaced({ worktree: `${this.#worker}:${folder}`, session, worker: this.#worker, inSetup });
        if (!isFirstCall) return null;
        order.onAgent(this.#agent());
        return order.opening();
      },
      append: (lines) => this.#endOnError(() => appendLines(this.#run.files, spec.id, lines)),
      active: ({ doing, ...rest }) => listener.active({ ...rest, doing: doing && `on ${this.#worker}: ${doing}` }),
      permit: ({ turn }) => listener.mayCallModel(turn),
      spent: ({ cost }) => listener.spent(cost === null ? null : this.#withLostTurns(cost)),
      delivered: ({ ids }) => listener.delivered(ids),
      waiting: ({ question }): void => {
        this.#hasOpenQuestion = question !== null;
        listener.waiting(question);
      },
      team: ({ call, tools }) => order.team(call, tools),
      packChunk: (chunk) => this.#incomingPack.add(chunk),
      withheld: async ({ commit }): Promise<void> => {
        await this.#incomingPack.unpack();
        await refs.setWithheld(ref, objectIdSchema.parse(commit));
      },
      turned: ({ entry, tree, error }) => {
        const fetchTree = async (): Promise<string> => {
          if (error !== undefined) throw new Error(`worker ${this.#worker}: ${error}`);
          await refs.fetch(ref);
          return objectIdSchema.parse(tree);
        };
        const changedNothing = tree === null && error === undefined;
        return order.onTurn(entry, changedNothing ? null : fetchTree);
      },
      finished: (result) => this.#finish(result),
    };
  }

  #claim(worker: string): Assignment {
    const { admits, remoteUrl, startPlan } = this.#options;
    this.#worker = oneLine(worker, 64);
    if (!admits(this.#worker)) {
      this.#result.resolve({ outcome: { kind: "stopped" }, turnedAway: true });
      throw failure("the job is withdrawn");
    }
    this.#order.listener.active({ doing: `on ${this.#worker}: starting` });
    this.#sendConversation();
    return { remote: remoteUrl, pushed: startPlan.pushed, brief: toWorkerBrief(this.#order, this.#worker) };
  }

  /** A forked task that has no session yet gets its parent's conversation to fork from. */
  #sendConversation(): void {
    const { spec, lineage } = this.#order;
    const { files } = this.#run;
    if (!hasAgent(spec)) return;
    const file = lineage.forked && !existsSync(files.session(spec.id)) ? "fork" : "session";
    const lines = new LineReader(sharedPath(files, spec.id, file)).read();
    for (const message of toMessages(file, lines)) this.#peer?.notify("append", message);
  }

  async #sendStart(): Promise<void> {
    const { pushed, fingerprints } = this.#options.startPlan;
    this.#peer?.sendFingerprints(fingerprints);
    const range = { commit: this.#order.start, without: [pushed] };
    await sendPack(this.#run, range, async (chunk) => this.#peer?.call("packChunk", chunk));
  }

  /** `cost` is the total of the conversation, as the worker has it. */
  #withLostTurns(cost: number): number {
    this.#costOfLostTurns ??= Math.max(0, (findTask(this.#run.state, this.#order.spec.id).cost ?? 0) - cost);
    return cost + this.#costOfLostTurns;
  }

  /** Rewrites the result for a reader on this machine, who needs to know which worker each message is about. */
  #finish(result: WorkerResult): void {
    const { outcome, declined, notices = [], saved, unsaved } = result;
    const worker = this.#worker;
    if (outcome.kind === "setup") outcome.log = sharedPath(this.#run.files, this.#order.spec.id, "setup");
    if (outcome.kind === "lost") outcome.error = `on ${worker}: ${outcome.error}`;
    if (declined) result.declined = `${worker} cannot take a task: ${oneLine(hideSecrets(declined), 300)}`;
    for (const text of notices) this.#run.notice(`on ${worker}: ${text}`);
    for (const finding of saved?.findings ?? []) if (finding.kind === "ignored") finding.text += ` on ${worker}`;
    if (unsaved) unsaved.folder = `${worker}:${unsaved.folder}`;
    this.#result.resolve(result);
  }

  #agent(): Agent {
    return {
      // Callers use only the moment at which this resolves. The real outcome is in `this.ended`.
      ended: this.ended.then((): AgentOutcome => ({ kind: "stopped" })),
      send: (message) => this.#peer?.notify("send", message),
      warn: (text) => this.#peer?.notify("warn", { text }),
      answer: (text) => (this.#peer && this.#hasOpenQuestion ? this.#peer.call("answer", { text }) : false),
    };
  }

  /** For handling a notification, whose error nobody else would see. */
  #endOnError(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#end({ kind: "fault", error });
    }
  }

  #end(outcome: AttemptOutcome): void {
    this.#result.resolve({ outcome });
  }
}

/** Each field is named, so that included files and private settings never reach a worker by accident. */
function toWorkerBrief(order: AttemptOrder, worker: string): WorkerBrief {
  const { terms } = order;
  const [lastWorker, lastFolder = null] = order.lastFolder?.split(/:(.*)/s) ?? [];
  return {
    terms: {
      run: terms.run,
      base: terms.base,
      excludes: terms.excludes,
      settings: sharedSettings.parse(terms.settings),
    },
    spec: order.spec,
    attempt: order.attempt,
    start: order.start,
    base: order.base,
    fresh: order.fresh,
    conflicts: order.conflicts,
    drivenByUser: false,
    mayDelegate: order.mayDelegate,
    rewindTo: order.rewindTo,
    briefing: order.briefing,
    trusted: order.trusted,
    lineage: order.lineage,
    turns: order.turns,
    lastFolder: lastWorker === worker ? lastFolder : null,
    context: order.context.filter(({ path }) => !terms.included.includes(path)),
  };
}

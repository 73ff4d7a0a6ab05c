// The worker's side of one attempt: claim the job, fetch the start, run the task as on a single machine, send its
// commits, and report the result.

import type { Agent, Message } from "../../../agent/contract/agent.ts";
import { learnFingerprints, learnSecrets } from "../../../system/secrets/known.ts";
import { explain, failure, toProblem } from "../../../system/text/error.ts";
import { commitTree, treeOf } from "../../../worktrees/git/commits.ts";
import { type GitWatcher, watchGitsOf } from "../../../worktrees/git/long-gits.ts";
import { machineSecrets } from "../../journal/run-secrets.ts";
import { layerSettings, type Settings } from "../../settings/layers.ts";
import type { SettingsInput } from "../../settings/schema.ts";
import { LocalRunner } from "../../workspace/runner/local-runner.ts";
import type { AttemptOrder, SaveResult } from "../../workspace/runner/runner.ts";
import type { Site } from "../../workspace/site.ts";
import type { Channel } from "../channel.ts";
import { IncomingPack } from "../packs.ts";
import { type ClusterPeer, openClusterPeer } from "../peer.ts";
import {
  type Assignment,
  assignmentSchema,
  attemptRef,
  type Lines,
  type SupervisorMethods,
  type WorkerBrief,
  type WorkerMethods,
  type WorkerResult,
} from "../protocol.ts";
import { appendLines } from "../shared-files.ts";
import { CommitSender } from "./commit-sender.ts";
import { addsLfsFiles } from "./lfs-files.ts";
import type { Mirror } from "./mirror.ts";
import { OutputReader } from "./output-reader.ts";
import { ProgressReporter } from "./progress-reporter.ts";
import type { Requirements } from "./requirements.ts";
import type { WorkerHome } from "./worker-home.ts";

/** What all attempts of one worker process share. */
export interface WorkerContext {
  name: string;
  home: WorkerHome;
  requirements: Requirements;
  /** The worker's own settings, which override the run's. */
  settings: SettingsInput;
  /** Fires when the worker must hand its tasks back. */
  shutdown: AbortSignal;
  say(text: string): void;
}

/** What an attempt works with, once its start commit is on this machine. */
interface Prepared {
  brief: WorkerBrief;
  settings: Settings;
  site: Site;
  mirror: Mirror;
  sender: CommitSender;
}

const LFS_ERROR = "it adds or changes Git LFS files, which do not travel on a cluster. Run it with --no-cluster";

export class WorkerAttempt {
  readonly #worker: WorkerContext;
  readonly #peer: ClusterPeer<SupervisorMethods>;
  /** Fires when the supervisor says to stop. */
  readonly #stopped: AbortController = new AbortController();
  /** Fires when the channel to the supervisor closes. */
  readonly #disconnected: AbortController = new AbortController();
  /** Fires for either of those reasons, and when the worker shuts down. */
  readonly #signal: AbortSignal;
  readonly #notices: string[] = [];
  /** The conversation so far, which arrives before the attempt has a folder to write it to. */
  readonly #conversation: Lines[] = [];
  /** The messages that make up the agent's opening message. Null once the agent has got that. */
  #openingMessages: Message[] | null = [];
  #incomingPack: IncomingPack | undefined;
  #agent: Agent | undefined;

  constructor(channel: Channel, worker: WorkerContext) {
    this.#worker = worker;
    this.#signal = AbortSignal.any([this.#stopped.signal, this.#disconnected.signal, worker.shutdown]);
    this.#peer = openClusterPeer<SupervisorMethods, WorkerMethods>(channel, this.#methods(), learnFingerprints);
    void this.#peer.closed.then(() => this.#disconnected.abort());
  }

  /** Never rejects. */
  async run(): Promise<void> {
    const { name, say } = this.#worker;
    // The claim fails if the supervisor has withdrawn the job.
    const received = await this.#peer.call("claim", { worker: name }).catch(() => null);
    if (!received) return this.#peer.close();
    const assignment = checkAssignment(received);
    const title = assignment ? ownerOf(assignment.brief) : "a task";
    say(`${title} started`);
    const result = assignment
      ? await this.#runInSite(assignment).catch(lost)
      : lost(failure("the worker cannot read this task. Run the same version of pleach on every machine"));

    if (this.#disconnected.signal.aborted)
      return say(`${title} dropped: its supervisor has hung up, or is out of reach`);
    say(`${title} ${describe(result)}`);
    await this.#finish(result);
  }

  #methods(): WorkerMethods {
    return {
      append: (lines): void => {
        this.#conversation.push(lines);
      },
      packChunk: (chunk) => this.#incomingPack?.add(chunk),
      send: (message): void => {
        if (this.#openingMessages) this.#openingMessages.push(message);
        else this.#agent?.send(message);
      },
      warn: ({ text }) => this.#agent?.warn(text),
      answer: async ({ text }) => this.#agent?.answer(text) ?? false,
      stop: () => this.#stopped.abort(),
    };
  }

  #runInSite(assignment: Assignment): Promise<WorkerResult> {
    return watchGitsOf(this.#gitWatcher(), () =>
      this.#worker.home.withSite(assignment, async (site, mirror) => {
        let prepared: Prepared;
        try {
          prepared = await this.#prepare(assignment, site, mirror);
        } catch (error) {
          return { ...lost(error), declined: toProblem(error).message };
        }
        return this.#runTask(prepared);
      }),
    );
  }

  /** Throws if this worker cannot carry out the attempt. */
  async #prepare({ brief, pushed }: Assignment, site: Site, mirror: Mirror): Promise<Prepared> {
    const { terms, spec, start } = brief;
    const settings = layerSettings(terms.settings, this.#worker.settings);
    const ref = attemptRef(terms.run, spec.id, brief.attempt);
    learnSecrets(machineSecrets(settings));
    await this.#worker.requirements.require(brief, settings);
    await mirror.fetch(ref, pushed, this.#signal);
    await mirror.requireWritable(ref, pushed);
    if (start !== pushed) await this.#receiveWithheldStart(site);
    const retryUntil = this.#disconnected.signal;
    const sender = new CommitSender({ site, settings, mirror, peer: this.#peer, ref, pushed, start, retryUntil });
    return { brief, settings, site, mirror, sender };
  }

  async #receiveWithheldStart(site: Site): Promise<void> {
    this.#incomingPack = new IncomingPack(site);
    try {
      await this.#peer.call("sendStart", {});
      await this.#incomingPack.unpack();
    } finally {
      this.#incomingPack.discard();
    }
  }

  async #runTask(prepared: Prepared): Promise<WorkerResult> {
    const { brief, site } = prepared;
    for (const lines of this.#conversation.splice(0)) appendLines(site.files, brief.spec.id, lines);
    const notice = (text: string): void => {
      this.#notices.push(text);
    };
    const runner = new LocalRunner({ ...site, notice }, null);
    const output = new OutputReader(site.files, brief.spec.id);
    const reporter = new ProgressReporter(this.#peer, output);
    try {
      const { outcome, save } = await runner.run(this.#order(prepared, output, reporter));
      const unsaved = await this.#sendSaved(prepared, save);
      if (unsaved) return { outcome: { kind: "failed", error: unsaved.error }, unsaved };
      reporter.sendRest();
      if (this.#worker.shutdown.aborted && outcome.kind !== "done") throw failure("the worker is shutting down");
      // A fault is reported as a lost attempt, since another machine may not have it.
      if (outcome.kind === "fault") throw outcome.error;
      return save && "commit" in save ? { outcome, saved: save } : { outcome };
    } finally {
      reporter.close();
    }
  }

  #order(prepared: Prepared, output: OutputReader, reporter: ProgressReporter): AttemptOrder {
    const { brief, settings } = prepared;
    return {
      ...brief,
      terms: { ...brief.terms, settings, included: [] },
      signal: this.#signal,
      listener: reporter.listener,
      onPlaced: async ({ worktree: folder, inSetup }): Promise<void> => {
        const opening = await this.#peer.call("placed", { folder, inSetup });
        if (opening) this.#openingMessages?.unshift(opening);
      },
      onAgent: (agent): void => {
        this.#agent = agent;
      },
      onTurn: (entry, peek) =>
        reporter.reportTurn(entry, () =>
          watchGitsOf(this.#gitWatcher(), async () => {
            const tree = (await peek?.()) ?? null;
            if (tree !== null) await this.#sendCheckpoint(prepared, tree);
            return tree;
          }),
        ),
      onEnded: () => reporter.idle(),
      team: (call, tools) => this.#peer.call("team", { call, tools }),
      opening: () => {
        output.followSession();
        return this.#takeOpening();
      },
    };
  }

  async #sendCheckpoint({ brief, site, sender }: Prepared, tree: string): Promise<void> {
    if (tree === (await treeOf(site.repo, sender.lastSent))) return;
    if (await addsLfsFiles(site.repo, brief.start, tree)) throw failure(LFS_ERROR);
    const commit = await commitTree(site.repo, tree, [sender.lastSent], "Checkpoint");
    // The attempt ends if its work cannot leave this machine, since further turns would be paid for and lost.
    await sender.send(commit).catch((error: unknown) => this.#finish(lost(error)));
  }

  /** Sends the task's saved files. If they can never leave this machine, it returns why, and where they are kept. */
  async #sendSaved(prepared: Prepared, save: SaveResult): Promise<WorkerResult["unsaved"]> {
    const { brief, site, mirror, sender } = prepared;
    if (!save) return undefined;
    if ("error" in save) {
      const folder = mirror.setAside(ownerOf(brief), save.folder);
      return { error: save.error.replaceAll(save.folder, folder), folder };
    }
    if (await addsLfsFiles(site.repo, brief.start, save.commit)) {
      const where = await this.#keepUnsent(prepared, save.commit);
      return { error: `${LFS_ERROR}\nOn the worker, it is ${where}`, folder: site.repo.root };
    }
    await sender.send(save.commit).catch(async (error: unknown) => {
      await this.#keepUnsent(prepared, save.commit);
      throw error;
    });
    return undefined;
  }

  /** Returns where a person finds the commit. */
  async #keepUnsent({ brief, mirror }: Prepared, commit: string): Promise<string> {
    const where = await mirror.keep(ownerOf(brief), commit);
    this.#worker.say(`what ${ownerOf(brief)} could not send is kept ${where}`);
    return where;
  }

  #gitWatcher(): GitWatcher {
    return {
      onLong: (doing) => this.#peer.notify("active", { doing }),
      isStopped: () => this.#signal.aborted,
    };
  }

  #takeOpening(): Message {
    const messages = this.#openingMessages ?? [];
    this.#openingMessages = null;
    return {
      ids: messages.flatMap(({ ids }) => ids),
      text: messages.map(({ text }) => text).join("\n\n"),
      followUp: false,
    };
  }

  /** Returns once the supervisor has closed the channel. */
  #finish(result: WorkerResult): Promise<void> {
    this.#peer.notify("finished", { ...result, notices: this.#notices, shuttingDown: this.#worker.shutdown.aborted });
    return this.#peer.closed;
  }
}

/** Null if the assignment is malformed. Settings that a supervisor may not give a worker are dropped. */
function checkAssignment(received: Assignment): Assignment | null {
  const { data } = assignmentSchema.safeParse(received);
  return data ? { ...received, brief: { ...received.brief, terms: data.brief.terms } } : null;
}

/** RUN/TASK, which is also how the pool names the owner of a worktree. */
function ownerOf({ terms, spec }: WorkerBrief): string {
  return `${terms.run}/${spec.id}`;
}

function lost(error: unknown): WorkerResult {
  return { outcome: { kind: "lost", error: explain(error) } };
}

function describe({ outcome, declined }: WorkerResult): string {
  const why = "error" in outcome ? `: ${outcome.error}` : "";
  if (declined) return `declined${why}`;
  return outcome.kind === "lost" ? `handed back${why}` : `${outcome.kind}${why}`;
}

// What a supervisor and a worker say to each other. Each attempt has one channel, on which both sides speak JSON-RPC.
//
// Commits normally travel through the git remote. A commit whose history may hold a secret is "withheld" from the
// remote, and travels on the channel as a git pack.

import * as z from "zod";
import type { Activity, Message } from "../../agent/contract/agent.ts";
import { shapeOf } from "../settings/schema.ts";
import { keysWith } from "../settings/table.ts";
import type { SavedWork } from "../workspace/findings.ts";
import type { AttemptOutcome, Brief } from "../workspace/runner/runner.ts";

/**
 * The number is the protocol's version, which covers this file, the `Brief`, peer.ts and the frames of channel-hub.ts.
 * Raise it with any change that an older worker must not ignore. Different versions then use different queues.
 */
export const QUEUE = "pleach-3";

/** A job holds only the address of its supervisor, so that no prompt is stored in the queue. */
export interface JobData {
  supervisor: string;
}

/** The run's settings that are sent to a worker. The others concern only the supervisor, or the worker has its own. */
export const sharedSettings = z.object(shapeOf(keysWith("workers"))).partial();

/** A name has no length limit here, since a delegated task's id includes the ids of its ancestors. */
const nameSchema = z.string().regex(/^(?!.*\.\.)[A-Za-z0-9][\w.-]*$/);
export const objectIdSchema = z.string().regex(/^([\da-f]{40}|[\da-f]{64})$/);

/** Checks each value that ends up in a path or on git's command line, so that no assignment can escape a sandbox. */
export const assignmentSchema = z.object({
  remote: z.string().regex(/^[^-]/),
  pushed: objectIdSchema,
  brief: z.looseObject({
    terms: z.object({ run: nameSchema, base: objectIdSchema, excludes: z.array(z.string()), settings: sharedSettings }),
    spec: z.looseObject({ id: nameSchema }),
    attempt: z.int(),
    start: objectIdSchema,
    base: objectIdSchema,
  }),
});

export type WorkerBrief = Omit<Brief, "terms"> & { terms: z.output<typeof assignmentSchema>["brief"]["terms"] };

/** What a worker is told when it claims a job. */
export interface Assignment {
  /** A git URL, without credentials. */
  remote: string;
  /** The commit that the attempt's ref on the remote points at. This is the brief's `start`, unless that is withheld. */
  pushed: string;
  brief: WorkerBrief;
}

const SHARED_FILES = ["session", "fork", "command", "setup"] as const;
export type SharedFile = (typeof SHARED_FILES)[number];

/** Whole lines to append to the other side's copy of a file. */
export const linesSchema = z.object({ file: z.enum(SHARED_FILES), text: z.string() });
export type Lines = z.output<typeof linesSchema>;

/** A part of a git pack, in base64. */
export interface PackChunk {
  data: string;
}

/** How an attempt ended on its worker. */
export interface WorkerResult<Outcome = Exclude<AttemptOutcome, { kind: "fault" }>> {
  outcome: Outcome;
  /** What saving the task's files found. The commit itself is read from the attempt's ref. */
  saved?: Omit<SavedWork, "commit">;
  notices?: string[];
  /** The worker is shutting down, so a lost attempt does not count against the task. */
  shuttingDown?: boolean;
  /** Says what the worker lacks for this task. Nothing was changed, so another worker can take the same attempt. */
  declined?: string;
  /** The task's files cannot leave the worker, which keeps them in `folder`. */
  unsaved?: { error: string; folder: string };
}

/** The calls that a worker makes on its supervisor. */
export interface SupervisorMethods {
  /** The first call. The supervisor sends the conversation so far before it answers. */
  claim(params: { worker: string }): Assignment;
  /** Asks for a start commit that is withheld. The supervisor sends a pack of it before it answers. */
  sendStart(params: object): Promise<void>;
  /** The task's worktree is ready, or with `inSetup` will be. The answer to the first call is the agent's first message. */
  placed(params: { folder: string; inSetup?: boolean }): Promise<Message | null>;
  append(lines: Lines): void;
  active(activity: Activity): void;
  /** Asks whether the agent may call the model, which is how the run's limits hold on all workers. */
  permit(params: { turn: boolean }): Promise<boolean>;
  spent(params: { cost: number | null }): void;
  delivered(params: { ids: number[] }): void;
  waiting(params: { question: string | null }): void;
  team(params: { call: unknown; tools: readonly string[] }): Promise<string>;
  packChunk(chunk: PackChunk): void;
  /** The chunks since the last such call are a pack of this commit, which is now the attempt's newest work. */
  withheld(params: { commit: string }): Promise<void>;
  /**
   * A turn has ended, and its checkpoint has been pushed or withheld. `tree` is null if the turn changed nothing. With
   * an `error`, the task's files could not be read.
   */
  turned(params: { entry: string; tree: string | null; error?: string }): Promise<void>;
  /** The last call. The saved files have been pushed or withheld by now. */
  finished(result: WorkerResult): void;
}

/** The calls that a supervisor makes on a worker. */
export interface WorkerMethods {
  append(lines: Lines): void;
  packChunk(chunk: PackChunk): void;
  send(message: Message): void;
  warn(params: { text: string }): void;
  answer(params: { text: string }): Promise<boolean>;
  stop(params: object): void;
}

/** The prefix of a run's refs on the remote. These refs are not branches, so no clone or CI picks them up. */
export function runRefs(run: string): string {
  return `refs/pleach-cluster/${run}`;
}

/**
 * The supervisor creates this ref, and deletes it when the attempt is over. The worker moves it only with
 * `--force-with-lease`, so a worker that the supervisor has given up on can no longer write to it.
 */
export function attemptRef(run: string, task: string, attempt: number): string {
  return `${runRefs(run)}/${attempt}-${task}/files`;
}

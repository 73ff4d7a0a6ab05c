// Every change that an agent had a hand in is inspected here: a task's, a repair's, a delegated command's, a side branch's,
// and the check's own edits. No model is involved.

import { builtFile } from "../../system/files/places.ts";
import { Threads } from "../../system/process/threads.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import { protectedChanges } from "../../worktrees/merge/protect.ts";
import { COMMIT_HOOKS, findHooks } from "../../worktrees/private-git/hooks.ts";
import { untriedGates } from "../core/model/guess.ts";
import { askedOf, protectionOf, type TaskSpec } from "../core/model/spec.ts";
import { fixesCheck, type RunState } from "../core/model/state.ts";
import type { Inspection } from "../core/tasks/inspection.ts";
import { currentSecrets } from "../journal/run-secrets.ts";
import type { ReadChange, Reading } from "./reading.ts";

/** Changes are read in a thread with limits, so that no file can stall the supervisor or exhaust its memory. */
const readers = new Threads<Reading, ReadChange>(builtFile("reading.js"), { ms: 120_000, heapMegabytes: 2048 });

/** Each id is that of a commit or a tree. */
export interface AgentsChange {
  /** The files before and after the agent's part in the change. */
  before: string;
  after: string;
  /** The files before the whole change. `protectExisting` covers the files that exist there. */
  base: string;
  /** The tasks that may have caused the change. Their own checks and their `protect` apply, beside the run's. */
  specs: readonly TaskSpec[];
}

interface Project {
  repo: Repository;
  state: RunState;
}

/** Reads the change for findings, and compares it with `protect`. */
export async function inspectChange(project: Project, change: AgentsChange, signal: AbortSignal): Promise<Inspection> {
  const [read, protectedFiles] = await Promise.all([
    readInThread(project, change, signal),
    findProtectedFiles(project, change),
  ]);
  return { ...read, protectedFiles };
}

/** A change that cannot be read within the thread's limits gets the finding `unread`, which holds it. */
async function readInThread({ repo, state }: Project, change: AgentsChange, signal: AbortSignal): Promise<ReadChange> {
  const { header, settings, route } = state;
  const hookNames = header.github ? [...COMMIT_HOOKS, "pre-push"] : COMMIT_HOOKS;
  const hooks = settings.hooks && route.to !== "working files" ? await findHooks(repo, hookNames) : null;
  const around = {
    checks: [
      ...[settings, ...change.specs].flatMap(({ check }) => check || []),
      ...untriedGates(state.checks).map(({ command }) => command),
    ],
    hooks: hooks?.scripts ?? [],
    secrets: currentSecrets(repo.root, { ...header, settings }),
    toFix: fixesCheck(state) ? change.specs.flatMap((spec) => askedOf(spec) ?? []) : [],
  };
  const result = await readers.call({ repo, base: change.before, snapshot: change.after, around }, signal);
  if ("output" in result) return result.output;
  return { concerns: [{ kind: "unread", files: [], text: `its change takes too much ${result.exceeded} to read` }] };
}

async function findProtectedFiles({ repo, state }: Project, { base, after, specs }: AgentsChange): Promise<string[]> {
  const protections = specs.map((spec) => protectionOf(spec, state.settings));
  const distinct = new Map(protections.map((protection) => [JSON.stringify(protection), protection]));
  const files: string[] = [];
  for (const protection of distinct.values()) files.push(...(await protectedChanges(repo, base, after, protection)));
  return [...new Set(files)];
}

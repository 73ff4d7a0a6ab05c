// What a supervisor's process does, from the handoff that tells it its run to the close of that run.

import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { tryLock } from "../../system/files/lock.ts";
import { toProblem, usageError } from "../../system/text/error.ts";
import { openRepository, type Repository } from "../../worktrees/git/repository.ts";
import { isLiveInOriginal } from "../client/copied-run.ts";
import type { Handoff, HandoffReply, Request, StartupRequest } from "../client/protocol.ts";
import { REQUESTS } from "../client/requests.ts";
import { CRASH } from "../core/fold.ts";
import type { RunHeader } from "../core/model/records.ts";
import { hasAgent } from "../core/model/spec.ts";
import type { RunState } from "../core/model/state.ts";
import { goesOnWithout } from "../core/open.ts";
import type { Decision } from "../core/requests/decision.ts";
import { RunFiles } from "../journal/files.ts";
import { Journal } from "../journal/journal.ts";
import { type ClusterAddress, purgeFromEnvironment } from "../settings/credentials.ts";
import { layerSettings, type Settings } from "../settings/layers.ts";
import { prepare } from "./requests.ts";
import { type RunnerChoice, Supervisor } from "./supervisor.ts";

/** A run as it is about to be opened. */
export interface RunPreview {
  repo: Repository;
  header: RunHeader;
  settings: Settings;
  /** False for a request such as landing, which needs a task's attempt only if something goes wrong. */
  startsTasks: boolean;
}

/** Throws unless the run can go to that cluster. */
type JoinCluster = (preview: RunPreview, address: ClusterAddress) => Promise<RunnerChoice>;

export async function supervise(joinCluster: JoinCluster): Promise<void> {
  const [handoff] = (await once(process, "message")) as [Handoff];
  // Node cannot redirect its own output. But a file that is opened gets the lowest descriptor that is free.
  for (const fd of [1, 2]) {
    closeSync(fd);
    openSync(handoff.log, "a");
  }
  const supervisor = await open(handoff, joinCluster).catch(async (error: unknown) => {
    await reply({ kind: "refused", problem: toProblem(error) });
    return null;
  });
  await supervisor?.work();
}

/** Starts a new run, or opens an old one for a request. Returns null if there is nothing to supervise. */
async function open(
  { checkout, run, startup, password }: Handoff,
  joinCluster: JoinCluster,
): Promise<Supervisor | null> {
  purgeFromEnvironment(password);
  const here = await openRepository(checkout);
  const files = new RunFiles(here, run);
  if (!tryLock(files.lock)) {
    await reply({ kind: "busy" });
    return null;
  }

  const journal = new Journal(files.journal).catchUp();
  const request = "request" in startup ? startup.request : null;
  if (request) await refuseCopyOfLiveRun(journal.state);
  const preview = previewRun(here, journal, startup);
  // A run that has left its cluster may still have work on the remote.
  const url = preview.settings.cluster || (request && formerCluster(journal.state));
  const chooseRunner: RunnerChoice = url ? await joinCluster(preview, { url, password }) : (_, local) => local;

  if ("steps" in startup) for (const step of startup.steps) journal.append(step);
  // This process holds the run's lock, so a supervisor that the journal still names is dead.
  if (journal.state.supervisor) for (const step of CRASH) journal.append(step);
  const repo = await startingCheckout(here, journal.state.header.checkout);
  const decide = request && (await prepare(repo, journal.state, request));
  const decision: Decision = decide ? decide([]) : { tasks: [], steps: [] };

  if (request && isOnlyStored(journal.state, request, decision)) {
    for (const step of decision.steps) journal.append(step);
    await reply({ kind: "up", affected: { tasks: decision.tasks } });
    return null;
  }

  const supervisor = new Supervisor(repo, files, journal, chooseRunner);
  process.on("uncaughtException", (error) => supervisor.die(error));
  // A recipe may leave a call unawaited.
  process.on("unhandledRejection", (error) => supervisor.fail(error));
  await supervisor.open(decision.steps);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => supervisor.stop());
  process.on("SIGHUP", () => {});
  await reply({ kind: "up", affected: { tasks: decision.tasks } });
  return supervisor;
}

async function refuseCopyOfLiveRun(state: RunState): Promise<void> {
  if (await isLiveInOriginal(state))
    throw usageError(
      `run ${state.header.id} is at work in the project that this one is a copy of`,
      `Give the command there. The run was started in ${state.header.checkout}`,
    );
}

/** Whether the request is only written down for a later resume. A message that answers a blocked task opens the run. */
function isOnlyStored(state: RunState, { method }: Request, { tasks: ids, steps }: Decision): boolean {
  const tasks = ids.flatMap((id) => state.tasks.get(id) ?? []);
  if (method === "reject") return !goesOnWithout(state, tasks);
  return REQUESTS[method].storedWhileIdle === true && !steps.some(({ type }) => type === "retried");
}

function previewRun(repo: Repository, journal: Journal, startup: StartupRequest): RunPreview {
  const [first] = "steps" in startup ? startup.steps : [];
  if (first?.type === "created" && first.header) {
    const { header } = first;
    const hasWork = header.tasks.some((spec) => spec.kind === "command" || hasAgent(spec));
    return { repo, header, settings: header.settings, startsTasks: hasWork || header.recipe !== null };
  }
  const { header, settings } = journal.state;
  const request = "request" in startup ? startup.request : null;
  const given = request?.method === "resume" ? request.params.settings : undefined;
  const startsTasks = request !== null && REQUESTS[request.method].startsTasks === true;
  return { repo, header, settings: layerSettings(settings, given ?? {}), startsTasks };
}

function formerCluster({ settings, header }: RunState): string | false | undefined {
  return settings.cluster || header.settings.cluster;
}

/** The checkout that the run was started in, unless that has been removed, or the repository was moved or copied. */
async function startingCheckout(here: Repository, folder: string): Promise<Repository> {
  const original = folder === here.root ? here : await openRepository(folder).catch(() => here);
  return original.commonDir === here.commonDir ? original : here;
}

/** The process that started this one may be gone by now. That is not an error. */
function reply(message: HandoffReply): Promise<void> {
  return new Promise((resolve) => {
    process.send?.(message, () => resolve());
  });
}

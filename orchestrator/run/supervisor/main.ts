// The supervisor's process. See `launchSupervisor`.
import { once } from "node:events";
import { toProblem } from "../../../system/error.ts";
import { tryLock } from "../../../system/lock.ts";
import { openRepository, type Repository } from "../../../worktrees/repository.ts";
import { RunFiles } from "../journal/files.ts";
import { Journal } from "../journal/journal.ts";
import type { Decision, Handoff, HandoffReply } from "../protocol.ts";
import { consider } from "./requests.ts";
import { Supervisor } from "./supervisor.ts";

const [handoff] = (await once(process, "message")) as [Handoff];
const opened = await open(handoff).catch(async (error: unknown) => {
  await reply({ kind: "refused", problem: toProblem(error) });
  return null;
});
await opened?.work();
process.exit(0);

async function open({ checkout, run, errand }: Handoff): Promise<Supervisor | null> {
  const here = await openRepository(checkout);
  const files = new RunFiles(here, run);
  if (!tryLock(files.lock)) return reply({ kind: "busy" }).then(() => null);

  const journal = new Journal(files.journal).catchUp();
  if ("steps" in errand) for (const step of errand.steps) journal.append(step);
  // We hold the lock, so a supervisor that the journal still names is dead.
  if (journal.state.supervisor) {
    journal.append({ type: "halted", cause: "crash", error: null });
    journal.append({ type: "closed" });
  }
  const repo = await startingCheckout(here, journal.state.header.checkout);
  const decision: Decision =
    "request" in errand ? (await consider(repo.root, journal.state, errand.request))() : { tasks: [], steps: [] };

  // These only leave word for a later resume. Opening the run for them would set it landing.
  if ("request" in errand && ["send", "stop"].includes(errand.request.method)) {
    for (const step of decision.steps) journal.append(step);
    return reply({ kind: "up", affected: { tasks: decision.tasks } }).then(() => null);
  }

  const supervisor = new Supervisor(repo, files, journal);
  process.on("uncaughtException", (error) => supervisor.die(error));
  // A recipe may leave a call unawaited.
  process.on("unhandledRejection", (error) => supervisor.fail(error));
  await supervisor.open(decision.steps);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => supervisor.stop());
  process.on("SIGHUP", () => {});
  await reply({ kind: "up", affected: { tasks: decision.tasks } });
  return supervisor;
}

/** The checkout that the run was started in, unless that has been removed, or the repository moved or copied. */
async function startingCheckout(here: Repository, folder: string): Promise<Repository> {
  const original = folder === here.root ? here : await openRepository(folder).catch(() => here);
  return original.commonDir === here.commonDir ? original : here;
}

/** Whoever started us may be gone by now, which changes nothing. */
function reply(message: HandoffReply): Promise<void> {
  return new Promise((resolve) => void process.send?.(message, () => resolve()));
}

// Reaches a run's supervisor: connects to the live one, or starts one for a request.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { tryLock } from "../../system/files/lock.ts";
import { openPeer, type Peer } from "../../system/net/rpc.ts";
import { connect, LISTEN_AGAIN } from "../../system/net/sockets.ts";
import { failure, fromProblem, PleachError } from "../../system/text/error.ts";
import type { Repository } from "../../worktrees/git/repository.ts";
import type { RunFiles } from "../journal/files.ts";
import { Journal } from "../journal/journal.ts";
import { isClosed } from "../journal/lookup.ts";
import { detachPassword, PASSWORD_VARIABLE } from "../settings/credentials.ts";
import type {
  Affected,
  ControlMethods,
  Handoff,
  HandoffReply,
  Request,
  StartupRequest,
  WatcherMethods,
} from "./protocol.ts";
import { takeSupervisorProcess } from "./supervisor-process.ts";

/** Each try waits for a process to start or to end, so these add up to many seconds. */
const TRIES = 100;
/** How long a supervisor is given to make its socket again. */
const RELISTEN_PAUSE_MS = 200;

const IGNORE_NOTIFICATIONS: WatcherMethods = { changed() {}, activity() {}, crashed() {} };

/**
 * Sends a request to the run's supervisor, and starts one if there is none. If several commands start one at the same
 * time, one supervisor wins and the other commands send their requests to it.
 */
export async function submit(repo: Repository, files: RunFiles, { method, params }: Request): Promise<Affected> {
  // The cluster's password in a `resume` travels apart from the settings, which are journalled.
  const { password, ...withoutPassword } = detachPassword(method === "resume" ? (params.settings ?? {}) : {});
  const safeParams = method === "resume" ? { ...params, ...withoutPassword } : params;
  // The id makes it safe to send the request again.
  const request = { method, params: { ...safeParams, requestId: randomUUID() } as object } as Request;
  const journal = new Journal(files.journal);
  for (let tries = 0; tries < TRIES; tries++) {
    const peer = isClosed(files) ? null : await connectTo(files, journal);
    try {
      const affected = await (peer
        ? peer.call(request.method, request.params)
        : launchSupervisor(repo, files, { request }, password));
      if (affected) return affected;
    } catch (error) {
      // A supervisor that is closing hangs up without an answer. The request then goes to the next supervisor.
      if (!peer || error instanceof PleachError) throw error;
    } finally {
      peer?.close();
    }
  }
  throw notAnswering(files, journal.catchUp().state.supervisor?.pid);
}

/** Connects to the run's live supervisor, or returns null if it has none. Either way, brings `journal` up to date. */
export async function connectTo(
  files: RunFiles,
  journal: Journal,
  methods: Partial<WatcherMethods> = {},
): Promise<Peer<ControlMethods> | null> {
  let deadSocket: string | undefined;
  let requestsToListen = 0;
  for (;;) {
    const { supervisor } = journal.catchUp().state;
    // A refused connection proves a crash only if the journal still names that supervisor afterwards.
    if (!supervisor || supervisor.socket === deadSocket) return null;
    const socket = await connect(supervisor.socket);
    if (socket && isLocked(files))
      return openPeer<ControlMethods, WatcherMethods>(socket, { ...IGNORE_NOTIFICATIONS, ...methods });

    if (socket) {
      // In a copy of the project, the journal names the original's supervisor, which does not hold this run's lock.
      socket.destroy();
      deadSocket = supervisor.socket;
    } else if (existsSync(supervisor.socket) || !askToListenAgain(files, supervisor.pid)) {
      deadSocket = supervisor.socket;
    } else {
      requestsToListen++;
      if (requestsToListen >= TRIES) throw notAnswering(files, supervisor.pid);
      await delay(RELISTEN_PAUSE_MS);
    }
  }
}

/** Starts a supervisor, and waits until it has accepted `startup`. Returns null if the run has a supervisor already. */
export async function launchSupervisor(
  repo: Repository,
  files: RunFiles,
  startup: StartupRequest,
  typedPassword: string | undefined,
): Promise<Affected | null> {
  const password = typedPassword ?? (process.env[PASSWORD_VARIABLE] || undefined);
  const child = takeSupervisorProcess();
  const reply = await new Promise<HandoffReply>((resolve, reject) => {
    child.once("message", (message) => resolve(message as HandoffReply));
    child.once("error", reject);
    child.once("disconnect", () =>
      reject(
        failure(
          "the supervisor ended as it started",
          `See ${files.supervisorLog}`,
          `To try again: pleach resume ${files.id}`,
        ),
      ),
    );
    child.send({ checkout: repo.root, run: files.id, log: files.supervisorLog, startup, password } satisfies Handoff);
  });
  if (child.connected) child.disconnect();
  child.unref();
  if (reply.kind === "refused") throw fromProblem(reply.problem);
  return reply.kind === "up" ? reply.affected : null;
}

/**
 * Signals a supervisor to make its socket again, which a cleaner of the temporary folder may have deleted. Returns
 * false if the supervisor is no longer alive.
 */
function askToListenAgain(files: RunFiles, pid: number): boolean {
  try {
    process.kill(pid, LISTEN_AGAIN);
  } catch {
    return false;
  }
  return isLocked(files);
}

function isLocked({ lock }: RunFiles): boolean {
  const taken = tryLock(lock);
  taken?.release();
  return !taken;
}

function notAnswering({ id }: RunFiles, pid: number | undefined): PleachError {
  return failure(
    `run ${id} is held by a process that does not answer`,
    `If that is its supervisor${pid ? ` (pid ${pid})` : ""}, end it and try again.`,
  );
}

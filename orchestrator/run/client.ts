import { randomUUID } from "node:crypto";
import { failure, fromProblem, PleachError } from "../../system/error.ts";
import { connect, openPeer, type Peer } from "../../system/rpc.ts";
import type { Repository } from "../../worktrees/repository.ts";
import { detachPassword, PASSWORD_VARIABLE } from "./credentials.ts";
import type { RunFiles } from "./journal/files.ts";
import { Journal } from "./journal/journal.ts";
import type { Affected, ControlMethods, Errand, Handoff, HandoffReply, Request, WatcherMethods } from "./protocol.ts";
import { takeSupervisorProcess } from "./supervisor-process.ts";

/** Each try waits for a process to start or to end, so this is many seconds. */
const TRIES = 100;

/** The run's live supervisor, or null. The journal is then up to date. */
export async function connectTo(
  journal: Journal,
  methods: Partial<WatcherMethods> = {},
): Promise<Peer<ControlMethods> | null> {
  for (let tried: string | undefined; ;) {
    const path = journal.catchUp().state.supervisor?.socket;
    // A refused connection proves a crash only if the journal still names that supervisor afterwards.
    if (path === undefined || path === tried) return null;
    const socket = await connect(path);
    if (socket)
      return openPeer<ControlMethods, WatcherMethods>(socket, {
        changed() {},
        activity() {},
        crashed() {},
        ...methods,
      });
    tried = path;
  }
}

/** Hands a request to the run's supervisor, and starts one if there is none. Of racing starters, one wins. */
export async function submit(repo: Repository, files: RunFiles, { method, params }: Request): Promise<Affected> {
  const { password, ...given } = detachPassword(method === "resume" ? (params.settings ?? {}) : {});
  const own = { ...params, ...(method === "resume" && given), requestId: randomUUID() };
  const request = { method, params: own } as Request;
  const journal = new Journal(files.journal);
  for (let tries = 0; tries < TRIES; tries++) {
    const peer = await connectTo(journal);
    try {
      const affected = await (peer
        ? peer.call(request.method, request.params)
        : launchSupervisor(repo, files, { request }, password));
      if (affected) return affected;
    } catch (error) {
      // A supervisor that is closing hangs up, and leaves the request to the next.
      if (!peer || error instanceof PleachError) throw error;
    } finally {
      peer?.close();
    }
  }
  const pid = journal.state.supervisor?.pid;
  throw failure(
    `run ${files.id} is held by a process that does not answer`,
    `If that is its supervisor${pid ? ` (pid ${pid})` : ""}, end it and try again.`,
  );
}

/** Null if the run has a supervisor already. */
export async function launchSupervisor(
  repo: Repository,
  files: RunFiles,
  errand: Errand,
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
    child.send({ checkout: repo.root, run: files.id, log: files.supervisorLog, errand, password } satisfies Handoff);
  });
  if (child.connected) child.disconnect();
  child.unref();
  if (reply.kind === "refused") throw fromProblem(reply.problem);
  return reply.kind === "up" ? reply.affected : null;
}

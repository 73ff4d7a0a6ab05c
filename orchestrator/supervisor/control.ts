// Serves the control socket: carries out clients' requests, and tells watchers what is going on.

import type { Socket } from "node:net";
import { openPeer, type Peer } from "../../system/net/rpc.ts";
import type { Problem } from "../../system/text/error.ts";
import type { Activities, Affected, ControlMethods, Request, Requests, WatcherMethods } from "../client/protocol.ts";
import { decide, type Method, type ParamsOf, REQUESTS } from "../client/requests.ts";
import { findTask } from "../core/model/state.ts";
import { idOf, isIn, outcomeOf, STOPPED, type Task } from "../core/model/task.ts";
import type { Decision } from "../core/requests/decision.ts";
import { decideReject } from "../core/requests/review.ts";
import { Attempt } from "../jobs/attempt/attempt.ts";
import { type Report, toReport } from "../reports/report.ts";
import { describePath, validate } from "../settings/validate.ts";
import type { Run } from "../workspace/site.ts";
import { prepare } from "./requests.ts";

/** How often watchers are told what each agent is doing. */
const ACTIVITY_MS = 500;

export class Control {
  readonly #run: Run;
  readonly #attempts: ReadonlyMap<Task, Attempt>;
  readonly #stopRun: () => void;
  readonly #watchers: Set<Peer<WatcherMethods>> = new Set();
  #announcing: boolean = false;

  constructor(run: Run, attempts: ReadonlyMap<Task, Attempt>, stopRun: () => void) {
    this.#run = run;
    this.#attempts = attempts;
    this.#stopRun = stopRun;
    setInterval(() => this.#broadcast((peer) => peer.notify("activity", this.#activities())), ACTIVITY_MS).unref();
  }

  accept(socket: Socket): void {
    const requests = (Object.keys(REQUESTS) as Method[]).map((method) => [
      method,
      (params: never) => this.#request({ method, params }),
    ]);
    const peer: Peer<WatcherMethods> = openPeer<WatcherMethods, ControlMethods>(socket, {
      ...(Object.fromEntries(requests) as Requests),
      stop: (params): Promise<Affected> => this.#stop(validate(REQUESTS.stop.params, params, describePath).task),
      report: (): Report => toReport(this.#run.state, this.#run.files, this.#activities()),
      watch: (): Activities => {
        this.#watchers.add(peer);
        return this.#activities();
      },
    });
    void peer.closed.then(() => this.#watchers.delete(peer));
  }

  /** Tells the watchers that the journal has grown, once for each burst of records. */
  announce(): void {
    if (this.#announcing) return;
    this.#announcing = true;
    setImmediate(() => {
      this.#announcing = false;
      this.#broadcast((peer) => peer.notify("changed", {}));
    });
  }

  /** Tells the watchers why the supervisor is about to die, since it may be unable to write that to the journal. */
  announceCrash(problem: Problem): void {
    this.#broadcast((peer) => peer.notify("crashed", problem));
  }

  async #request(request: Request): Promise<Affected> {
    const { repo, state } = this.#run;
    const decideNow = await prepare(repo, state, request);
    if (request.method === "send" && !state.halt) {
      // Deciding first refuses a bad message before it can answer a dialog. If no dialog is open, it is decided again
      // below, since the state may change while the agent is asked.
      const { tasks } = decideNow(this.#run.running);
      if (await this.#answersDialog(request.params)) return { tasks };
    }
    if (request.method === "done" && !state.halt) {
      const task = findTask(state, request.params.task);
      if (await this.#attempts.get(task)?.agent?.finish?.()) return { tasks: [task.spec.id] };
    }
    if (request.method === "reject" && !state.halt) await this.#stopToReject(request.params.tasks ?? []);
    // A supervisor that is stopping never answers. When its process ends, the client takes the request to the next one.
    if (state.halt || !state.supervisor) return new Promise(() => {});
    return this.#carryOut(decideNow(this.#run.running));
  }

  #carryOut({ tasks, steps }: Decision): Affected {
    this.#run.append(...steps);
    return { tasks };
  }

  /** A dialog may guard something that the user must allow, so it is not for a parent agent to answer. */
  async #answersDialog({ task, text, followUp, byAgent }: ParamsOf<"send">): Promise<boolean> {
    if (task === undefined || followUp || byAgent) return false;
    return this.#attempts.get(findTask(this.#run.state, task))?.agent?.answer(text) ?? false;
  }

  async #stop(id: string | undefined): Promise<Affected> {
    const { state } = this.#run;
    if (id === undefined) {
      const tasks = [...state.tasks.values()]
        .filter((task) => outcomeOf(task) === "pending" && task.needs !== "merge")
        .map(idOf);
      this.#stopRun();
      return { tasks };
    }
    return { tasks: await this.#stopTask(findTask(state, id)) };
  }

  /** A task at work is first stopped, which saves its files. If another of the tasks cannot be rejected, none is stopped. */
  async #stopToReject(ids: readonly string[]): Promise<void> {
    const { state } = this.#run;
    const tasks = ids.map((id) => findTask(state, id));
    const { atWork = [], others = [] } = Object.groupBy(tasks, (task) =>
      isIn(task, "queued", "running", "waiting") ? "atWork" : "others",
    );
    decideReject(state, others);
    await Promise.all(atWork.map((task) => this.#stopTask(task)));
  }

  /** Also stops the tasks that this one has delegated. Returns the ids of all that were stopped. */
  async #stopTask(task: Task): Promise<string[]> {
    const attempt = this.#attempts.get(task);
    attempt?.stop(STOPPED);
    await attempt?.done;
    // The agent may have finished at just that moment, and its work must not go on to be merged.
    const { tasks } = this.#carryOut(
      decide(this.#run.state, this.#run.running, { method: "stop", task: task.spec.id }),
    );
    if (!attempt && tasks.length === 0) return [];
    const below = await Promise.all(task.delegated.map((child) => this.#stopTask(child)));
    return [task.spec.id, ...below.flat()];
  }

  #activities(): Activities {
    return Object.fromEntries([...this.#attempts].map(([task, attempt]) => [task.spec.id, attempt.meter.activity()]));
  }

  /** A watcher that is not reading, such as one suspended with Ctrl-Z, must not fill the supervisor's memory. */
  #broadcast(notify: (peer: Peer<WatcherMethods>) => void): void {
    for (const peer of this.#watchers) if (!peer.congested) notify(peer);
  }
}

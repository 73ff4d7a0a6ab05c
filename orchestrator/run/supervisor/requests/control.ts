import type { Socket } from "node:net";
import * as z from "zod";
import type { Problem } from "../../../../system/error.ts";
import { openPeer, type Peer } from "../../../../system/rpc.ts";
import { findTask } from "../../lookup.ts";
import type { Activities, Affected, ControlMethods, Request, WatcherMethods } from "../../protocol.ts";
import { type Report, toReport } from "../../reports/report.ts";
import type { Task } from "../../state/state.ts";
import { standing } from "../../state/tasks.ts";
import type { Run } from "../context.ts";
import type { Engine } from "../engine.ts";
import { consider, parseParams, stopIdle, STOPPED } from "./requests.ts";

const ACTIVITY_MS = 500;

/** Serves the control protocol. */
export class Control {
  readonly #run: Run;
  readonly #engine: Engine;
  readonly #stopRun: () => void;
  readonly #watchers: Set<Peer<WatcherMethods>> = new Set();
  #announcing: boolean = false;

  constructor(run: Run, engine: Engine, stopRun: () => void) {
    this.#run = run;
    this.#engine = engine;
    this.#stopRun = stopRun;
    setInterval(() => this.#broadcast((peer) => peer.notify("activity", this.#activities())), ACTIVITY_MS).unref();
  }

  accept(socket: Socket): void {
    const request =
      (method: Request["method"]) =>
      (params: never): Promise<Affected> =>
        this.#request({ method, params });
    const peer: Peer<WatcherMethods> = openPeer<WatcherMethods, ControlMethods>(socket, {
      add: request("add"),
      send: request("send"),
      retry: request("retry"),
      accept: request("accept"),
      reject: request("reject"),
      resume: request("resume"),
      land: request("land"),
      undo: request("undo"),
      stop: (params): Promise<Affected> => this.#stop(parseParams(params, { task: z.string().optional() }).task),
      report: (): Report => toReport(this.#run.state, this.#run.files),
      watch: (): Activities => {
        this.#watchers.add(peer);
        return this.#activities();
      },
    } as ControlMethods);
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

  lastWords(problem: Problem): void {
    this.#broadcast((peer) => peer.notify("crashed", problem));
  }

  async #request(request: Request): Promise<Affected> {
    const { repo, state } = this.#run;
    const decide = await consider(repo.root, state, request);
    if (request.method === "send" && !state.halt) {
      // What would be refused as a message answers no dialog. If there is none, the state may have changed meanwhile.
      const { tasks } = decide();
      if (await this.#answersDialog(request.params)) return { tasks };
    }
    // The connection ends with this process, and the client then takes its request to the next supervisor.
    if (state.halt || !state.supervisor) return new Promise(() => {});
    const { tasks, steps } = decide();
    for (const step of steps) this.#run.append(step);
    return { tasks };
  }

  /** A dialog may guard something that the user must allow, so it is not for a parent agent to answer. */
  async #answersDialog({ task, text, followUp, byAgent }: Parameters<ControlMethods["send"]>[0]): Promise<boolean> {
    if (task === undefined || followUp || byAgent) return false;
    return this.#engine.attempts.get(findTask(this.#run.state, task))?.answer(text) ?? false;
  }

  async #stop(id: string | undefined): Promise<Affected> {
    const { state } = this.#run;
    if (id === undefined) {
      const tasks = [...state.tasks.values()]
        .filter((task) => standing(task) === "open" && !task.finished)
        .map(({ spec }) => spec.id);
      this.#stopRun();
      return { tasks };
    }
    return { tasks: await this.#stopTask(findTask(state, id)) };
  }

  /** What it has delegated stops with it. */
  async #stopTask(task: Task): Promise<string[]> {
    const attempt = this.#engine.attempts.get(task);
    if (attempt) {
      attempt.stop(STOPPED);
      await attempt.done;
    }
    // Its agent may have finished at just that moment. Then it must not go on to be merged.
    const { tasks, steps } = stopIdle(this.#run.state, task.spec.id);
    for (const step of steps) this.#run.append(step);
    if (!attempt && tasks.length === 0) return [];
    return [task.spec.id, ...(await Promise.all(task.delegated.map((child) => this.#stopTask(child)))).flat()];
  }

  #activities(): Activities {
    return Object.fromEntries([...this.#engine.attempts].map(([task, attempt]) => [task.spec.id, attempt.activity()]));
  }

  /** A watcher that is not reading, such as one suspended with Ctrl-Z, must not fill our memory. */
  #broadcast(notify: (peer: Peer<WatcherMethods>) => void): void {
    for (const peer of this.#watchers) if (!peer.congested) notify(peer);
  }
}

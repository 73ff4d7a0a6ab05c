// Runs a function in a worker thread, with limits on time and memory. Work on text that others wrote can take any amount
// of both, as a regular expression on a minified file does. In a thread it holds up nothing else, and can be ended.

import { setTimeout as delay } from "node:timers/promises";
import { parentPort, Worker } from "node:worker_threads";
import PQueue from "p-queue";
import { type Fingerprint, knownFingerprints, learnFingerprints } from "../secrets/known.ts";
import { fromProblem, hasCode, type Problem, toProblem } from "../text/error.ts";
import { Countdown } from "./countdown.ts";

export interface ThreadLimits {
  ms: number;
  heapMegabytes: number;
}

/** `exceeded` names the limit at which the thread was ended. */
export type ThreadResult<Output> = { output: Output } | { exceeded: "time" | "memory" };

/** A thread has its own copy of every module, so each call tells it which secrets this process knows by now. */
interface Request<Input> {
  input: Input;
  fingerprints: Fingerprint[];
}

type Reply<Output> = { output: Output } | { problem: Problem };

const THREADS_AT_ONCE = 4;
/** Starting a thread costs more than most calls do. So a call waits this long for the thread of the call before it. */
const WAIT_FOR_THREAD_MS = 2000;

/** Calls the function that a program has given to `serveInThread`. Its input and output must be plain data. */
export class Threads<Input, Output> {
  readonly #program: string;
  readonly #limits: ThreadLimits;
  readonly #turns: PQueue = new PQueue({ concurrency: THREADS_AT_ONCE });
  /** One thread is kept for the next call, which then need not load the program. */
  #spare: Worker | null = null;
  /** Resolves when the latest call has ended. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(program: string, limits: ThreadLimits) {
    this.#program = program;
    this.#limits = limits;
  }

  async call(input: Input, signal?: AbortSignal): Promise<ThreadResult<Output>> {
    return this.#turns.add(() => this.#callAfterLatest(input, signal), { signal });
  }

  #callAfterLatest(input: Input, signal: AbortSignal | undefined): Promise<ThreadResult<Output>> {
    const waited = Promise.race([this.#latest, delay(WAIT_FOR_THREAD_MS, null, { ref: false })]);
    const result = waited.then(() => this.#call(input, signal));
    this.#latest = result.catch(() => {});
    return result;
  }

  async #call(input: Input, signal: AbortSignal | undefined): Promise<ThreadResult<Output>> {
    signal?.throwIfAborted();
    const worker = this.#spare ?? this.#start();
    this.#spare = null;
    const { promise, resolve, reject } = Promise.withResolvers<ThreadResult<Output>>();
    const onReply = (reply: Reply<Output>): void =>
      "problem" in reply ? reject(fromProblem(reply.problem)) : resolve(reply);
    const onError = (error: unknown): void =>
      hasCode(error, "ERR_WORKER_OUT_OF_MEMORY") ? resolve({ exceeded: "memory" }) : reject(error);
    const onAbort = (): void => reject(signal?.reason);
    const countdown = new Countdown(
      () => this.#limits.ms,
      () => resolve({ exceeded: "time" }),
    );
    worker.on("message", onReply).on("error", onError);
    signal?.addEventListener("abort", onAbort);
    try {
      worker.postMessage({ input, fingerprints: knownFingerprints() } satisfies Request<Input>);
      const result = await promise;
      if ("output" in result) this.#spare ??= worker;
      return result;
    } finally {
      countdown.stop();
      signal?.removeEventListener("abort", onAbort);
      worker.off("message", onReply).off("error", onError).unref();
      if (this.#spare !== worker) void worker.terminate();
    }
  }

  #start(): Worker {
    const resourceLimits = { maxOldGenerationSizeMb: this.#limits.heapMegabytes };
    // A thread refuses some of the flags that a program which uses the library may have been started with.
    const worker = new Worker(this.#program, { resourceLimits, execArgv: [] });
    return worker.on("error", () => {
      if (this.#spare === worker) this.#spare = null;
    });
  }
}

export function serveInThread<Input, Output>(work: (input: Input) => Output | Promise<Output>): void {
  const answer = async ({ input, fingerprints }: Request<Input>): Promise<Reply<Output>> => {
    learnFingerprints(fingerprints);
    try {
      return { output: await work(input) };
    } catch (error) {
      return { problem: toProblem(error) };
    }
  };
  parentPort?.on("message", (request: Request<Input>) => {
    void answer(request).then((reply) => parentPort?.postMessage(reply));
  });
}

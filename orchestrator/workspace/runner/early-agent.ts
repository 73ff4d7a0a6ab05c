// A Pi agent that is started while `setup` still runs. Its tools that write or run something wait until `proceed`, so
// nothing in the worktree is its work before then.

import type { Agent, AgentOutcome, Message } from "../../../agent/contract/agent.ts";
import { changedVariables } from "../../../agent/pi/early-start.ts";
import { IN_SETUP_VARIABLE, type SetupEnd } from "../../../agent/pi/protocol.ts";
import type { AttemptOrder } from "./runner.ts";

type Start = (order: AttemptOrder, env: NodeJS.ProcessEnv, afterSetup: Promise<SetupEnd>) => Agent;

export class EarlyAgent {
  readonly #agent: Agent;
  readonly #env: NodeJS.ProcessEnv;
  readonly #afterSetup: PromiseWithResolvers<SetupEnd> = Promise.withResolvers();
  readonly #abort: AbortController = new AbortController();
  /** Whether Pi has come up and taken its first message. */
  #hasBegun: boolean = false;
  #isInSetup: boolean = true;

  /** `env` is the environment from before setup. */
  constructor(order: AttemptOrder, env: NodeJS.ProcessEnv, start: Start) {
    this.#env = { ...env, [IN_SETUP_VARIABLE]: "1" };
    const signal = AbortSignal.any([order.signal, this.#abort.signal]);
    const opening = (): Message => {
      this.#hasBegun = true;
      return order.opening();
    };
    this.#agent = start({ ...order, signal, opening }, this.#env, this.#afterSetup.promise);
    // If the agent ends first, the task still waits for setup. `proceed` passes an error on.
    const showSetup = (): void => {
      if (this.#isInSetup) order.listener.active({ doing: "setup" });
    };
    this.#agent.ended.then(showSetup, showSetup);
  }

  /**
   * Lets the agent's tools run in `env`, and waits for its end. Returns null if Pi could not even start. That may have
   * been for lack of what setup makes, so the caller starts it again.
   */
  async proceed(env: NodeJS.ProcessEnv, warning: string | null): Promise<AgentOutcome | null> {
    this.#isInSetup = false;
    this.#afterSetup.resolve({ variables: changedVariables(this.#env, env), warning });
    const outcome = await this.#agent.ended;
    return outcome.kind === "failed" && !this.#hasBegun ? null : outcome;
  }

  /** Ends the agent, unless it has ended. */
  async close(): Promise<void> {
    this.#abort.abort();
    await this.#agent.ended.catch(() => {});
  }
}

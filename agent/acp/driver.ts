import { setTimeout as delay } from "node:timers/promises";
import type { Agent, Outcome, Workplace } from "../agent.ts";
import { type AcpTask, Conversation } from "./conversation.ts";
import { describeError } from "./errors.ts";
import { startProcess } from "./process.ts";
import { SessionRecord } from "./record.ts";

/** How long an agent gets to wind up its work when it is stopped, or to exit once it has hung up. */
const GRACE_MS = 2000;

/** Runs one process of an agent that speaks the Agent Client Protocol. `session` is the task's session file. */
export function startAcp(place: Workplace, task: AcpTask, session: string, show: (text: string) => void): Agent {
  const record = new SessionRecord(session, show);
  const conversation = new Conversation(place, task, record);
  const failed = (error: unknown): Outcome => ({ kind: "failed", error: describeError(error, task.agent) });
  const grace = (): Promise<null> => delay(GRACE_MS, null, { ref: false });

  async function run(): Promise<Outcome> {
    // Here, so that a run of Pi alone never loads it.
    const { client, ndJsonStream } = await import("@agentclientprotocol/sdk");
    if (place.signal.aborted) return { kind: "stopped" };
    const { promise: stopped, resolve } = Promise.withResolvers<Outcome>();
    const child = startProcess(task.agent, task.grant, place);
    const connection = client({ name: "pleach" })
      .onNotification("session/update", ({ params }) => conversation.onUpdate(params))
      .onRequest("session/request_permission", ({ params }) => conversation.onPermission(params))
      .connect(ndJsonStream(child.input, child.output));
    const held = conversation
      .hold(connection.agent)
      // How it exited says more than a closed connection.
      .catch(
        async (error) => (connection.signal.aborted && (await Promise.race([child.exited, grace()]))) || failed(error),
      );
    const stop = (): void => resolve({ kind: "stopped" });
    place.signal.addEventListener("abort", stop);
    try {
      return await Promise.race([stopped, held, child.exited]);
    } finally {
      place.signal.removeEventListener("abort", stop);
      if (conversation.cancel()) await Promise.race([held, grace()]);
      await child.end();
      connection.close();
      await held;
    }
  }

  return {
    ended: run()
      .catch(failed)
      .then((outcome) => {
        if ("error" in outcome) record.error(outcome.error);
        return outcome;
      }),
    send: (message): void => conversation.send(message),
    warn: (text): void => void conversation.warnings.push(text),
    answer: (text): boolean => conversation.dialogs.answer(text),
  };
}

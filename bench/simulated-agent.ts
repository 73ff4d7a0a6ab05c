// An agent without a process: it speaks a worker's protocol, and commits straight into the remote.
import { setTimeout as delay } from "node:timers/promises";
import type { Channel } from "../orchestrator/cluster/channel.ts";
import { attemptRef, type SupervisorMethods } from "../orchestrator/cluster/protocol.ts";
import { openPeer } from "../system/net/rpc.ts";
import type { Lab } from "./lab.ts";

/** It waits up to this long before a turn, so that turns do not come in step. */
const [READING_PAUSE_MS, WRITING_PAUSE_MS] = [4000, 40_000];
const ENTRY = `${JSON.stringify({ type: "custom", data: "x".repeat(2000) })}\n`;

export interface SimulatedAgent {
  id: string;
  closed: Promise<void>;
  /** The eight messages of a turn with one tool call. */
  turn(writes: boolean): Promise<void>;
  finish(): void;
}

export async function simulate(lab: Lab, remote: string, channel: Channel): Promise<SimulatedAgent> {
  const peer = openPeer<SupervisorMethods>(channel, { append() {}, send() {}, warn() {}, stop() {} });
  const { terms, spec, attempt, start } = (await peer.call("claim", { worker: "simulated" })).brief;
  const ref = attemptRef(terms.run, spec.id, attempt);
  const opening = await peer.call("placed", { folder: "/nowhere" });
  let turns = 0;

  async function commit(): Promise<string> {
    const data = (text: string): string => `data ${text.length}\n${text}\n`;
    const input = `commit ${ref}\ncommitter a <a@b> 0 +0000\n${data("Checkpoint")}from ${start}\nM 644 inline ${spec.id}\n${data(`turn ${turns}\n`.repeat(200))}`;
    await lab.run(remote, ["git", "fast-import", "--quiet", "--force"], input);
    return lab.run(remote, ["git", "rev-parse", `${ref}^{tree}`]);
  }
  return {
    id: spec.id,
    closed: peer.closed,
    async turn(writes) {
      peer.notify("active", { doing: "thinking", context: 10 });
      peer.notify("spent", { cost: turns * 0.01 });
      if (!(await peer.call("permit", { turn: true }))) throw new Error(`${spec.id} was stopped`);
      await delay(Math.random() * (writes ? WRITING_PAUSE_MS : READING_PAUSE_MS));
      peer.notify("spent", { cost: ++turns * 0.01 });
      peer.notify("append", { file: "session", text: ENTRY });
      peer.notify("active", { doing: "bash npm test" });
      const tree = writes ? await commit() : null;
      peer.notify("append", { file: "session", text: ENTRY });
      await peer.call("turned", { entry: `e${turns}`, tree });
    },
    finish() {
      peer.notify("delivered", { ids: opening?.ids ?? [] });
      peer.notify("finished", { outcome: { kind: "done", summary: "Done.\n\nOutcome: done" } });
    },
  };
}

// An ACP agent that lives in the test, for what no real one does on demand. Its process only relays its stdio here.
import { once } from "node:events";
import { createServer } from "node:net";
import { Duplex } from "node:stream";
import { agent, ndJsonStream } from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";

const OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"];

/**
 * `onPrompt` plays the agent's part, and returns its last reply, or a response of the protocol's. `methods` replaces
 * or adds others. A reply gets its outcome, unless it is to be `verbatim`.
 * Returns the settings that make it the run's agent, and the requests that it has had.
 */
export async function createAgent(onPrompt, { verbatim, ...methods } = {}) {
  const requests = [];
  let calls = 0;
  const server = createServer((socket) => {
    let cwd;
    async function prompt({ sessionId, prompt: blocks }, client) {
      const update = (sessionUpdate, fields) =>
        client.notify("session/update", { sessionId, update: { sessionUpdate, ...fields } });
      /** A tool call that does `work`. Resolves with the kind of option that was chosen, or "cancelled". */
      async function ask(call, kinds = OPTIONS, work = () => {}) {
        const toolCall = { toolCallId: `call-${++calls}`, title: "Something", ...call };
        const options = kinds.map((kind) => ({ kind, optionId: kind, name: kind }));
        const { outcome } = await client.request("session/request_permission", { sessionId, toolCall, options });
        work();
        await update("tool_call_update", { toolCallId: toolCall.toolCallId, status: "completed" });
        return outcome.optionId ?? outcome.outcome;
      }
      const all = blocks.map(({ text }) => text).join("");
      const reply = await onPrompt({ text: blocks.at(-1).text, all, cwd, sessionId, client, update, ask });
      if (typeof reply === "object") return reply;
      if (reply)
        await update("agent_message_chunk", {
          content: { type: "text", text: verbatim ? reply : `${reply}\n\nOutcome: done` },
        });
      return { stopReason: "end_turn" };
    }
    const handlers = {
      initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
      "session/new": () => ({ sessionId: `session-${requests.length}` }),
      "session/load": () => ({}),
      "session/prompt": prompt,
      ...methods,
    };
    const app = agent({ name: "own" });
    for (const [method, handle] of Object.entries(handlers)) {
      app.onRequest(method, ({ params, client }) => {
        requests.push({ method, ...params });
        cwd = params.cwd ?? cwd;
        return handle(params, client);
      });
    }
    const { writable, readable } = Duplex.toWeb(socket.on("error", () => {}));
    app.connect(ndJsonStream(writable, readable));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());

  const relay = `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}; cat <&3 & exec cat >&3`;
  return { settings: { agent: "own", agents: { own: ["bash", "-c", relay] } }, requests };
}

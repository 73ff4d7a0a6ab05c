// The scripted model in the APIs of other agents. A script is written once, with the tools `write` and `bash`.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { withOutcome } from "../../orchestrator/demo/scripted-model.ts";

/**
 * `turns` lists a request's conversation as the user's texts, with null for each reply of the model's. `stream` gives
 * the server-sent events of a reply.
 */
export const DIALECTS = {
  gemini: {
    turns: ({ contents }) =>
      contents.flatMap(({ role, parts }) => (role === "model" ? [null] : parts.flatMap(({ text }) => text ?? []))),
    tools: {
      write: ({ path, content }) => ["write_file", { file_path: path, content }],
      bash: ({ command }) => ["run_shell_command", { command }],
    },
    stream({ text, name, args }) {
      const parts = [name ? { functionCall: { name, args } } : { text }];
      const usageMetadata = { promptTokenCount: 1500, candidatesTokenCount: 100, totalTokenCount: 1600 };
      return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
    },
  },
  opencode: {
    turns: ({ messages }) => messages.flatMap(turnsOfMessage),
    tools: {
      write: ({ path, content }) => ["write", { filePath: path, content }],
      bash: ({ command }) => ["bash", { command, description: "A command" }],
    },
    stream({ text, name, args, id }) {
      const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(args) } };
      const usage = { prompt_tokens: 1500, completion_tokens: 100 };
      return [
        { choices: [{ index: 0, delta: name ? { tool_calls: [call] } : { content: text } }] },
        { choices: [{ index: 0, delta: {}, finish_reason: name ? "tool_calls" : "stop" }], usage },
      ];
    },
  },
  claude: {
    turns: ({ messages }) => messages.flatMap(turnsOfMessage),
    tools: {
      write: ({ path, content }) => ["Write", { file_path: path, content }],
      bash: ({ command }) => ["Bash", { command }],
    },
    stream({ text, name, args, id }, { model }) {
      const usage = { input_tokens: 1500, output_tokens: 100 };
      const [block, delta] = name
        ? [
            { type: "tool_use", id, name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(args) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text },
          ];
      return [
        { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
  },
  codex: {
    turns: ({ input }) => input.flatMap((item) => (item.type === "function_call" ? [null] : turnsOfMessage(item))),
    tools: {
      write: ({ path, content }) => ["exec_command", { cmd: `printf %s '${content}' > '${path}'` }],
      bash: ({ command }) => ["exec_command", { cmd: command, yield_time_ms: 30_000 }],
    },
    stream({ text, name, args, id }) {
      const item = name
        ? { type: "function_call", id, call_id: id, name, arguments: JSON.stringify(args) }
        : { type: "message", id, role: "assistant", content: [{ type: "output_text", text }] };
      const usage = { input_tokens: 1500, output_tokens: 100, total_tokens: 1600 };
      return [
        { type: "response.created", response: { id } },
        { type: "response.output_item.added", item: name ? item : { ...item, content: [] } },
        ...(name ? [] : [{ type: "response.output_text.delta", item_id: id, delta: text }]),
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id, usage } },
      ];
    },
  },
};

function turnsOfMessage({ role, content }) {
  if (role === "assistant") return [null];
  if (role !== "user") return [];
  return typeof content === "string" ? [content] : content.flatMap(({ text }) => text ?? []);
}

/** Serves `script` on loopback, and returns the URL. */
export async function serveDialect({ turns, tools, stream }, script) {
  let replies = 0;
  async function serve(request, response) {
    const body = await json(request);
    // Agents also ask for titles and the like, without tools.
    const reply =
      body.tools?.length > 0
        ? await script({ body, path: request.url, ...readConversation(turns(body)) })
        : { text: "Title" };
    if (reply.status) return refuse(response, reply.status, reply.error);
    const [name, args] = reply.tool ? (tools[reply.tool]?.(reply.args) ?? [reply.tool, reply.args]) : [];
    const events = stream(
      {
        text: reply.text && !reply.verbatim ? withOutcome(reply.text, JSON.stringify(body)) : reply.text,
        name,
        args,
        id: `reply_${++replies}`,
      },
      body,
    );
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events)
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  }
  const server = createServer((request, response) => {
    serve(request, response).catch((error) => refuse(response, 400, `the script failed: ${error}`));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** What agents and pleach add by themselves comes in tags, and is kept apart from what the user said. */
function readConversation(turns) {
  const heard = { said: [], asides: [], step: 0 };
  for (const text of turns) {
    if (text === null) heard.step++;
    else if (/^\s*(<|\[Request interrupted)/.test(text)) heard.asides.push(text);
    else [heard.said, heard.step] = [[...heard.said, text.trim()], 0];
  }
  return heard;
}

function refuse(response, status, message) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { code: status, type: "invalid_request_error", message } }));
}

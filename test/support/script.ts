// Scripts for the model, written as what each agent does.

export const write = (path, content) => ({ tool: "write", args: { path, content } });
export const bash = (command) => ({ tool: "bash", args: { command } });
export const say = (text = "Done.") => ({ text });
/** Without the outcome that the scripted model adds to any other text. */
export const verbatim = (text) => ({ text, verbatim: true });

/**
 * A script is a function of the request, or maps the start of a prompt to that agent's rounds. A round lists the
 * replies that follow one user message, and ends in "Done." by itself. The last round serves all later messages.
 * A reply may be a function of the request.
 *
 *     { "add a": [[write("a", "1")], [write("a", "repaired")]] }
 */
export function toScript(script) {
  if (typeof script === "function") return script;
  return (request) => {
    const { said, step } = request;
    const [, rounds] = Object.entries(script).find(([prompt]) => said[0].startsWith(prompt)) ?? [];
    if (!rounds) throw new Error(`no script for "${said[0].slice(0, 80)}"`);
    const reply = rounds[Math.min(said.length, rounds.length) - 1][step] ?? say();
    return typeof reply === "function" ? reply(request) : reply;
  };
}

/** What the agent's last tool call returned. */
export function lastResult({ body }) {
  return body.messages.findLast(({ role }) => role === "tool")?.content;
}

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Outcome } from "../../agent.ts";
import { textOf } from "../transcript.ts";
import { costOf } from "./cost.ts";
import type { Link } from "./link.ts";

const TAKEN_OVER = "taken over in its pane: type /done there to hand it back";
const YOURS_NOW = "This task is yours now. Type /done to hand it back to pleach.";

/** Decides when the agent has finished, and when it is a person's turn. */
export function reportEnding(pi: ExtensionAPI, link: Link): void {
  const waiting = (question: string | null): void =>
    link.driver?.notify("waiting", { question, takenOver: link.phase === "taken" });
  const finish = (ctx: ExtensionContext, outcome: Outcome): void => {
    link.driver?.notify("spent", { cost: costOf(ctx) });
    link.settle(outcome);
  };

  // Pi's error text leaves out the header that says when a provider will be back.
  let retryAfter: string | undefined;
  pi.on("after_provider_response", ({ headers }) => void (retryAfter = headers["retry-after"]));

  let aborts = 0;
  // `agent_end` would be too early: retries and compaction come after it.
  pi.on("agent_settled", ({ aborted }, ctx) => {
    if (aborted) aborts++;
    if (link.phase !== "working") return;
    if (!aborted) return finish(ctx, outcomeOf(ctx, retryAfter));
    // Pi aborts before it says that it is shutting down, and that is neither a failure nor a person taking over.
    setImmediate(() => {
      if (link.phase !== "working") return;
      if (ctx.mode !== "tui") return finish(ctx, { kind: "failed", error: "the agent was aborted" });
      link.phase = "taken";
      ctx.ui.setStatus("pleach", YOURS_NOW);
      waiting(TAKEN_OVER);
    });
  });
  // `/reload` clears the status line.
  pi.on("session_start", (_, ctx) => {
    if (link.phase === "taken") ctx.ui.setStatus("pleach", YOURS_NOW);
  });

  pi.registerCommand("done", {
    description: "Hand the task back to pleach, to be checked and merged",
    async handler(_, ctx): Promise<void> {
      if (link.phase !== "taken")
        return ctx.ui.notify("The task is still pleach's, and ends by itself. Escape takes it over.", "info");
      const before = aborts;
      await ctx.waitForIdle();
      // Work that was cut short meanwhile is not what the person called done.
      if (link.phase === "taken" && aborts === before)
        finish(ctx, { kind: "done", summary: textOf(lastReply(ctx)?.content ?? "").trim() || null, byPerson: true });
    },
  });

  // The other kinds are relayed to the driver, which can answer them.
  pi.on("ui_prompt_start", ({ kind, title }, ctx) => {
    if (ctx.mode === "tui" && (kind === "editor" || kind === "custom"))
      waiting(`a dialog is open in its pane${title ? `: ${title}` : ""}`);
  });
  pi.on("ui_prompt_end", (_, ctx) => {
    if (ctx.mode === "tui") waiting(link.phase === "taken" ? TAKEN_OVER : null);
  });
}

/** A permanent provider error settles too, so only a reply that stopped by itself counts as done. */
function outcomeOf(ctx: ExtensionContext, retryAfter: string | undefined): Outcome {
  const reply = lastReply(ctx);
  if (reply?.stopReason === "stop") return { kind: "done", summary: textOf(reply.content).trim() || null };
  if (reply?.stopReason === "length")
    return { kind: "failed", error: "the model's reply was cut off at its length limit" };
  const error = reply?.errorMessage ?? "the agent stopped without a last message";
  return { kind: "failed", error: retryAfter ? `${error} (Retry-After: ${retryAfter})` : error };
}

interface Reply {
  content: Parameters<typeof textOf>[0];
  stopReason: string;
  errorMessage?: string;
}

function lastReply(ctx: ExtensionContext): Reply | undefined {
  return ctx.sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "message" && entry.message.role === "assistant" ? [entry.message] : []))
    .at(-1);
}

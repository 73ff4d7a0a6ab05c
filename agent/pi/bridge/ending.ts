import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Outcome, yourTurn } from "../../agent.ts";
import { textOf } from "../transcript.ts";
import { costOf } from "./cost.ts";
import type { Link } from "./link.ts";

const TAKEN_OVER = "taken over in its pane: type /done there to hand it back";
const YOURS_NOW = "This task is yours now. Type /done to hand it back to pleach.";
const YOURS = "Type /done to have this work checked and landed.";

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

  /** An agent that was opened for a person is at work between their turns. One that they took over just waits. */
  const tellWhoseTurn = (ctx: ExtensionContext, working: boolean): void => {
    if (link.phase !== "taken") waiting(null);
    else if (!link.assignment?.withPerson) waiting(TAKEN_OVER);
    else waiting(working ? null : yourTurn(lastWords(ctx)));
  };
  const isBusy = (ctx: ExtensionContext): boolean => !ctx.isIdle() || link.isSending;
  const finishForPerson = (ctx: ExtensionContext): void =>
    finish(ctx, { kind: "done", summary: lastWords(ctx), byPerson: true });
  link.onTaken = (ctx): void => {
    link.phase = "taken";
    ctx.ui.setStatus("pleach", link.assignment?.withPerson ? YOURS : YOURS_NOW);
    tellWhoseTurn(ctx, link.assignment?.withPerson === true && isBusy(ctx));
  };
  link.onFinish = (ctx): boolean => {
    if (link.phase !== "taken") return false;
    if (!ctx.isIdle() || (link.isSending && !lastReply(ctx))) link.finishing = true;
    else finishForPerson(ctx);
    return true;
  };

  pi.on("agent_start", (_, ctx) => {
    if (link.phase === "taken") tellWhoseTurn(ctx, true);
  });
  // `agent_end` would be too early: retries and compaction come after it.
  pi.on("agent_settled", ({ aborted }, ctx) => {
    // Work that was cut short meanwhile is not what the person called done.
    link.finishing &&= !aborted && lastReply(ctx)?.stopReason === "stop";
    if (link.phase === "taken") return link.finishing ? finishForPerson(ctx) : tellWhoseTurn(ctx, false);
    if (link.phase !== "working") return;
    if (!aborted) return finish(ctx, outcomeOf(ctx, retryAfter));
    // Pi aborts before it says that it is shutting down, and that is neither a failure nor a person taking over.
    setImmediate(() => {
      if (link.phase !== "working") return;
      if (ctx.mode === "tui") link.onTaken(ctx);
      else finish(ctx, { kind: "failed", error: "the agent was aborted" });
    });
  });
  // `/reload` clears the status line.
  pi.on("session_start", (_, ctx) => {
    if (link.phase === "taken") link.onTaken(ctx);
  });

  pi.registerCommand("done", {
    description: "Hand the task to pleach, to be checked and merged",
    async handler(_, ctx): Promise<void> {
      if (!link.onFinish(ctx))
        ctx.ui.notify("The task is still pleach's, and ends by itself. Escape takes it over.", "info");
      else if (link.finishing) ctx.ui.notify("It goes to the merge queue when the agent has finished.", "info");
    },
  });

  // The other kinds are relayed to the driver, which can answer them.
  pi.on("ui_prompt_start", ({ kind, title }, ctx) => {
    if (ctx.mode === "tui" && (kind === "editor" || kind === "custom"))
      waiting(`a dialog is open in its pane${title ? `: ${title}` : ""}`);
  });
  pi.on("ui_prompt_end", (_, ctx) => {
    if (ctx.mode === "tui") tellWhoseTurn(ctx, isBusy(ctx));
  });
}

function lastWords(ctx: ExtensionContext): string | null {
  return textOf(lastReply(ctx)?.content ?? "").trim() || null;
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

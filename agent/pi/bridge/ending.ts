// Decides when the agent has finished, and when it waits for the user, and reports that to the supervisor.

import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentOutcome, yourTurn } from "../../contract/agent.ts";
import { textOf } from "../../session/transcript.ts";
import { costOf } from "./cost.ts";
import type { Link } from "./link.ts";

const TAKEN_OVER = "taken over in its pane: type /done there to hand it back";
const YOURS_NOW = "This task is yours now. Type /done to hand it back to pleach.";
const YOURS = "Type /done to have this work checked and landed, or /sync to catch up with your branch.";
const COMPACTED = "The conversation was compacted. Go on with the task.";
/** How often to see whether a compaction is over. */
const IDLE_POLL_MS = 50;
/** How long an extension that has compacted the conversation gets to start the agent again. */
const CONTINUE_MS = 1000;

export function reportEnding(pi: ExtensionAPI, link: Link): void {
  const waiting = (question: string | null): void =>
    link.driver?.notify("waiting", { question, takenOver: link.phase === "taken" });
  const finish = (ctx: ExtensionContext, outcome: AgentOutcome): void => {
    link.driver?.notify("spent", { cost: costOf(ctx) });
    link.settle(outcome);
  };

  // Pi's error text may leave out the status, and the header that says when a provider will be back.
  let response: Response = {};
  let errorsInARow = 0;
  pi.on("turn_start", () => {
    response = {};
  });
  pi.on("after_provider_response", ({ status, headers }) => {
    response = { status: status >= 400 ? status : undefined, retryAfter: headers["retry-after"] };
  });
  pi.on("turn_end", ({ outcome }) => {
    errorsInARow = outcome === "error" ? errorsInARow + 1 : 0;
  });

  // An extension that compacts the conversation stops the agent, and may start it again afterwards.
  let starts = 0;
  let compacted = false;
  const noteCompaction = (): void => {
    compacted = true;
  };
  pi.on("session_before_compact", noteCompaction);
  pi.on("session_compact_failed", noteCompaction);
  const afterSettling = async (ctx: ExtensionContext, aborted: boolean): Promise<void> => {
    const start = starts;
    // False once the agent has started again, or the user has taken it over.
    const isStillSettled = (): boolean => link.phase === "working" && starts === start;
    // Pi aborts before it says that it is shutting down or compacting.
    await setImmediate();
    while (isStillSettled() && !ctx.isIdle()) await delay(IDLE_POLL_MS);
    if (compacted) await delay(CONTINUE_MS);
    if (!isStillSettled()) return;
    const reply = lastReply(ctx);
    const cutShortByCompaction = compacted && (aborted || reply?.stopReason === "toolUse");
    if (cutShortByCompaction) pi.sendUserMessage(COMPACTED, { deliverAs: "followUp" });
    else if (!aborted) finish(ctx, outcomeOf(reply, response, { retried: errorsInARow > 1 }));
    else if (ctx.mode === "tui") link.onTaken(ctx);
    else finish(ctx, { kind: "failed", error: "the agent was aborted" });
  };

  /** An agent that was opened for the user waits only between its replies. After a takeover it always waits. */
  const tellWhoseTurn = (ctx: ExtensionContext, { working }: { working: boolean }): void => {
    if (link.phase !== "taken") waiting(null);
    else if (!link.assignment?.drivenByUser) waiting(TAKEN_OVER);
    else waiting(working ? null : yourTurn(lastWords(ctx)));
    link.driver?.notify("active", { idle: link.phase === "taken" && !working && ctx.isIdle() });
  };
  const isBusy = (ctx: ExtensionContext): boolean => !ctx.isIdle() || link.isSending;
  const finishForPerson = (ctx: ExtensionContext): void =>
    finish(ctx, { kind: "done", summary: lastWords(ctx), byPerson: true });
  link.onTaken = (ctx): void => {
    link.phase = "taken";
    const { drivenByUser, setback } = link.assignment ?? {};
    const yours = drivenByUser ? YOURS : YOURS_NOW;
    ctx.ui.setStatus("pleach", setback ? `Type /done to try again. It did not land: ${setback}` : yours);
    tellWhoseTurn(ctx, { working: link.assignment?.drivenByUser === true && isBusy(ctx) });
  };
  link.onFinish = (ctx): boolean => {
    if (link.phase !== "taken") return false;
    const awaitsFirstReply = link.isSending && !lastReply(ctx);
    if (!ctx.isIdle() || awaitsFirstReply) link.finishing = true;
    else finishForPerson(ctx);
    return true;
  };

  pi.on("turn_start", () => {
    compacted = false;
  });
  pi.on("agent_start", (_, ctx) => {
    starts++;
    if (link.phase === "taken") tellWhoseTurn(ctx, { working: true });
  });
  // The event `agent_end` would be too early: retries and compaction come after it.
  pi.on("agent_settled", ({ aborted }, ctx) => {
    // If the agent was cut short after the user typed /done, its work is not what the user called done.
    link.finishing &&= !aborted && lastReply(ctx)?.stopReason === "stop";
    if (link.phase === "taken") return link.finishing ? finishForPerson(ctx) : tellWhoseTurn(ctx, { working: false });
    void afterSettling(ctx, aborted);
  });
  // Pi does not settle after the user's `/compact`, so this says when the agent is idle again.
  const afterCompacting = async (ctx: ExtensionContext): Promise<void> => {
    const start = starts;
    const hasNotStarted = (): boolean => link.phase === "taken" && starts === start;
    await setImmediate();
    while (hasNotStarted() && !ctx.isIdle()) await delay(IDLE_POLL_MS);
    if (hasNotStarted()) tellWhoseTurn(ctx, { working: isBusy(ctx) });
  };
  pi.on("session_compact", (_, ctx) => void afterCompacting(ctx));
  pi.on("session_compact_failed", (_, ctx) => void afterCompacting(ctx));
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

  // Dialogs of the other kinds go to the supervisor, which can answer them.
  pi.on("ui_prompt_start", ({ kind, title }, ctx) => {
    if (ctx.mode === "tui" && (kind === "editor" || kind === "custom"))
      waiting(`a dialog is open in its pane${title ? `: ${title}` : ""}`);
  });
  pi.on("ui_prompt_end", (_, ctx) => {
    if (ctx.mode === "tui") tellWhoseTurn(ctx, { working: isBusy(ctx) });
  });
}

function lastWords(ctx: ExtensionContext): string | null {
  return textOf(lastReply(ctx)?.content ?? "").trim() || null;
}

/** A permanent provider error settles too, so only a reply that stopped by itself counts as done. */
function outcomeOf(
  reply: Reply | undefined,
  { status, retryAfter }: Response,
  { retried }: { retried: boolean },
): AgentOutcome {
  if (reply?.stopReason === "stop") return { kind: "done", summary: textOf(reply.content).trim() || null };
  if (reply?.stopReason === "length")
    return { kind: "failed", error: "the model's reply was cut off at its length limit" };
  const error = reply?.errorMessage ?? "the agent stopped without a last message";
  return { kind: "failed", error: retryAfter ? `${error} (Retry-After: ${retryAfter})` : error, status, retried };
}

interface Response {
  status?: number | undefined;
  retryAfter?: string | undefined;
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

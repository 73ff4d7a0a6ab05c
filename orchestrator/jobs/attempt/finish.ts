// Gathers the facts from which core/tasks/finish.ts decides what becomes of a task whose work has ended well.

import { keepFirstLineAndEnd } from "../../../system/text/cut.ts";
import { treeOf } from "../../../worktrees/git/commits.ts";
import type { Repository } from "../../../worktrees/git/repository.ts";
import { type Change, mergeChange } from "../../../worktrees/merge/merge.ts";
import { findHooks } from "../../../worktrees/private-git/hooks.ts";
import { hasAgent, usesPi } from "../../core/model/spec.ts";
import type { Task } from "../../core/model/task.ts";
import type { FinishFacts } from "../../core/tasks/finish.ts";
import { agentHadAHand, runsHooks } from "../../core/tasks/inspection.ts";
import { fitsSchema } from "../../start/recipes/answer.ts";
import type { Run } from "../../workspace/site.ts";
import { readExchanges } from "./exchanges.ts";
import { dropExtensionState } from "./extension-state.ts";
import { readLastMessage } from "./last-message.ts";

const SUMMARY_CHARACTERS = 100_000;

export interface LastWord {
  /** An agent's last message, or the end of a command's output. */
  summary: string | null;
  /** The user, and not an agent, has said that the work is done. */
  byPerson?: boolean | undefined;
}

export async function readFinishFacts(
  run: Run,
  task: Task,
  lastWord: LastWord,
): Promise<Omit<FinishFacts, "conflicts">> {
  const { repo, state } = run;
  if (usesPi(task.spec) && !lastWord.byPerson) await dropExtensionState(run, task);
  // A change that an agent had a hand in is inspected anyway, so git need not be asked for hooks here.
  const hooksMatter = runsHooks(state, task) && !agentHadAHand(state, task);
  const { claim, text, subject } = readClaim(task, lastWord);
  const { exchanges, subject: forConversation } = readExchanges(task);
  return {
    claim,
    byPerson: lastWord.byPerson && hasAgent(task.spec) ? true : undefined,
    exchanges: exchanges.length > 0 ? exchanges : undefined,
    summary: text ? keepFirstLineAndEnd(text, SUMMARY_CHARACTERS) : null,
    subject: (lastWord.byPerson ? forConversation : null) ?? subject ?? undefined,
    isAsAccepted: await isSameChange(repo, task.passed.review, task.change),
    hasHooks: hooksMatter && (await findHooks(repo)) !== null,
  };
}

function readClaim(
  task: Task,
  { summary, byPerson }: LastWord,
): { claim: FinishFacts["claim"]; text: string | null; subject: string | null } {
  if (!hasAgent(task.spec)) return { claim: "done", text: summary, subject: null };
  const message = readLastMessage(summary ?? "");
  const text = withEarlierReport(task, message.text);
  const claim = byPerson ? "done" : (message.outcome ?? (answersRecipe(task, text) ? "done" : null));
  return { claim, text, subject: message.subject };
}

/**
 * An answer that a recipe has asked for counts as `done`. So does a malformed one while there is nothing to merge, since
 * the recipe then asks for a correction itself.
 */
function answersRecipe({ spec, files }: Task, text: string): boolean {
  return spec.answer !== undefined && (files.length === 0 || fitsSchema(text, spec.answer));
}

/** An agent often answers a reminder with the outcome alone, so the report from before the reminder is kept. */
function withEarlierReport({ reminded, summary }: Task, text: string): string {
  const isMuchShorter = summary !== null && text.length * 2 < summary.length;
  return reminded && isMuchShorter ? `${summary}\n\n${text}`.trim() : text;
}

/** Whether merging the earlier change onto the present one's base gives exactly the present files. */
export async function isSameChange(repo: Repository, earlier: Change | null, change: Change | null): Promise<boolean> {
  if (!earlier || !change?.base) return false;
  const { tree, conflicts } = await mergeChange(repo, change.base, earlier);
  return conflicts.length === 0 && tree === (await treeOf(repo, change.snapshot));
}

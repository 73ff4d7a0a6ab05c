// What each key does on the dashboard.

import { count } from "../../../system/text/text.ts";
import { outcomeOf, questionOf } from "../../core/model/task.ts";
import { offered } from "../../core/needs.ts";
import type { Board, Prompt } from "./board.ts";
import { type Key, nameOfKey } from "./keys.ts";
import { type Review, toMessage } from "./review.ts";
import { type Item, needOf } from "./rows.ts";

export function press(board: Board, key: Key): void {
  board.remark = null;
  if (board.prompt) pressInPrompt(board, board.prompt, key);
  else pressOnBoard(board, nameOfKey(key));
  board.onChange();
}

/** Pasted text goes into an open prompt. Without one it is dropped, so that it is never taken for keys. */
export function paste(board: Board, text: string): void {
  board.prompt?.editor?.insert(text);
  board.onChange();
}

function pressInPrompt(board: Board, { editor, onEnter }: Prompt, key: Key): void {
  const name = nameOfKey(key);
  if (!editor) {
    board.prompt = null;
    if (name.toLowerCase() === "y") onEnter("");
  } else if (name === "return") {
    board.prompt = null;
    onEnter(editor.enter());
  } else if (name === "escape" || name === "^c") {
    board.prompt = null;
  } else if ("char" in key) {
    editor.insert(key.char);
  } else {
    editor.press(key);
  }
}

function pressOnBoard(board: Board, key: string): void {
  const { items, at } = board.list();
  const item = items[at];
  const pager = board.pagerFor(item);
  const distance = distanceOf(key, board.height);

  if (key === "^c") return board.actions.interrupt();
  if (key === "q" && !pager) return leave(board);
  if (key === "q" || key === "escape") return board.show("list");
  if (key === "n" && !pager) return board.ask("A new task", (text) => start(board, text, item));
  if (pager && distance !== undefined) return pager.move(distance);
  if (pager && key === "/")
    return board.ask("Search", (text) => {
      board.remark = pager.search(text) ? null : "Not found.";
    });

  // Any other key fixes the selection on its task, so that the selection follows the task when the rows move.
  board.select(items[Math.min(Math.max(at + (distance ?? 0), 0), items.length - 1)]);
  if (!item) return;
  const isHandled = board.review !== null && pressInReview(board, board.review, item, key);
  if (!isHandled) pressOnTask(board, item, key);
}

/** How many rows a key moves by, if it is a key that moves. */
function distanceOf(key: string, page: number): number | undefined {
  // oxfmt-ignore
  const distances = new Map([
    ["up", -1], ["k", -1], ["down", 1], ["j", 1], ["pageup", -page], ["pagedown", page], [" ", page],
    ["home", -Infinity], ["g", -Infinity], ["end", Infinity], ["G", Infinity],
  ]);
  return distances.get(key);
}

/** Returns false if the key has no special meaning in a review. */
function pressInReview(board: Board, review: Review, item: Item, key: string): boolean {
  switch (key) {
    case "]":
      review.toFile("next");
      return true;
    case "[":
      review.toFile("previous");
      return true;
    case "c":
      comment(board, review, item);
      return true;
    case "return":
      return review.openListed();
    default:
      return false;
  }
}

function pressOnTask(board: Board, item: Item, key: string): void {
  const { actions } = board;
  const { id } = item.task.spec;
  const verdict = key === "y" ? "accept" : "reject";
  if ((key === "y" || key === "n") && offered(needOf(item), "accept")) return decide(board, item, verdict);

  switch (key) {
    case "return":
    case "l":
      return board.show("transcript");
    case "d":
      return showDiff(board, item);
    case "a":
      return actions.attach(item);
    case "s": {
      const { length } = board.commentsOn(item);
      const withComments = length > 0 ? `, with ${count(length, "comment")}` : "";
      return board.ask(`To ${id}${withComments}`, (text) => send(board, item, text));
    }
    case "r":
      return board.ask(`Retry ${id}, with a message or none`, (text) =>
        board.reportOn(actions.retry(item, text.trim() || undefined), () => `Retrying ${id}.`),
      );
    case "x":
      return board.confirm(`Stop ${id}, and save its work?`, () =>
        board.reportOn(actions.stop(item), (wasRunning) =>
          wasRunning ? `Stopped ${id}. Its work is saved.` : `${id} had ended already.`,
        ),
      );
    case "X":
      return board.confirm(`Reject ${id}, and keep its work on its branch?`, () =>
        board.reportOn(actions.decide(item, "reject"), () => `Rejected ${id}. Its branch is kept.`),
      );
    case "y":
      if (!item.task.drivenByUser) return;
      return board.confirm(`Is ${id} done?`, () =>
        board.reportOn(actions.decide(item, "done"), () => `${id} goes through the merge queue.`),
      );
  }
}

function showDiff(board: Board, item: Item): void {
  board.reportOn(board.showDiff(item), () => null);
}

/** The first press shows the diff, so that nothing is accepted or rejected unseen. */
function decide(board: Board, item: Item, verdict: "accept" | "reject"): void {
  if (!board.isUnderReview(item)) return showDiff(board, item);
  const { id } = item.task.spec;
  board.show("list");
  board.select(undefined);
  board.reportOn(board.actions.decide(item, verdict), () =>
    verdict === "accept" ? `Accepted ${id}.` : `Rejected ${id}. Its branch is kept.`,
  );
}

function comment(board: Board, review: Review, item: Item): void {
  if (!review.subject) {
    board.remark = "Move to a line of a file first.";
    return;
  }
  const { path, line } = review.subject;
  board.ask(line ? `On ${path}:${line.number}` : `On ${path}`, (text) => {
    if (!text.trim()) return;
    board.addComment(item, { path, line, text });
    review.showComment(text);
  });
}

function send(board: Board, item: Item, text: string): void {
  const { task } = item;
  const comments = board.commentsOn(item);
  const message = toMessage(comments, text);
  if (!message) return;
  // An ended task takes no message, so comments on its work go with a retry.
  const hasEnded = outcomeOf(task) !== "pending" && questionOf(task) === null;
  const method = hasEnded && comments.length > 0 ? "retry" : "send";
  board.reportOn(board.actions[method](item, message), () => {
    if (board.clearComments(item)) board.show("list");
    return `Sent to ${task.spec.id}.`;
  });
}

function start(board: Board, prompt: string, beside: Item | undefined): void {
  if (!prompt.trim()) return;
  board.remark = "Starting it…";
  board.reportOn(board.actions.start(prompt, beside), (id) => `Started ${id}.`);
}

function leave(board: Board): void {
  const unsent = board.unsentComments;
  if (unsent === 0) board.actions.leave();
  else board.confirm(`Leave, with ${count(unsent, "comment")} not sent?`, () => board.actions.leave());
}

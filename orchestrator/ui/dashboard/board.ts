// The dashboard's state: what is selected, what is shown, and what is being typed.
// bindings.ts changes this state when a key is pressed, and screen.tsx draws it.

import { toProblem } from "../../../system/text/error.ts";
import { oneLine } from "../../../system/text/text.ts";
import type { RunView } from "../../client/view.ts";
import type { Task } from "../../core/model/task.ts";
import { offered } from "../../core/needs.ts";
import { toTaskReport } from "../../reports/report.ts";
import { transcriptReader } from "../../reports/transcript.ts";
import { transcriptLines } from "../transcript.ts";
import { LineEditor } from "./line-editor.ts";
import { Pager } from "./pager.ts";
import { type Comment, Review } from "./review.ts";
import { type Item, nameOf, needOf, orderItems } from "./rows.ts";

/** What the dashboard can ask of the command that shows it. */
export interface Actions {
  diff(item: Item): Promise<string>;
  send(item: Item, text: string): Promise<unknown>;
  retry(item: Item, text: string | undefined): Promise<unknown>;
  decide(item: Item, method: "accept" | "reject" | "done"): Promise<unknown>;
  /** Returns false if the task had ended already. */
  stop(item: Item): Promise<boolean>;
  /** Starts a task, in the run of `beside` if that is live. Returns the new task's id. */
  start(prompt: string, beside: Item | undefined): Promise<string>;
  attach(item: Item): void;
  leave(): void;
  /** Called on Ctrl-C. */
  interrupt(): void;
}

export interface Prompt {
  label: string;
  /** Null for a yes-or-no question, which takes a single key. */
  editor: LineEditor | null;
  onEnter(text: string): void;
}

/** What fills the middle of the screen. A review remembers the change that it shows, since the task may move on. */
type Shown =
  | { is: "list" }
  | { is: "transcript" }
  | { is: "review"; review: Review; name: string; change: Task["change"] };

export class Board {
  readonly actions: Actions;
  /** A run, of which all tasks are shown, or the list of open tasks. */
  source: RunView | Item[];
  prompt: Prompt | null = null;
  /** A message in the footer that says how the last action went. */
  remark: string | null = null;
  /** How many rows the list or the pager had when it was last drawn. */
  height: number = 16;
  onChange: () => void = () => {};
  /** The selected task is kept by name, since rows move. While this is null, the top row is selected. */
  #selected: string | null = null;
  #shown: Shown = { is: "list" };
  #transcript: { name: string; pager: Pager; readMore(): void } | null = null;
  /** The review comments that have not been sent, by the name of their task. */
  readonly #comments: Map<string, Comment[]> = new Map();

  constructor(source: RunView | Item[], actions: Actions) {
    this.source = source;
    this.actions = actions;
  }

  /** All tasks in the order of their rows, and the position of the selected one. */
  list(): { items: Item[]; at: number } {
    const items = Array.isArray(this.source) ? this.source : orderItems(this.source);
    const at = items.findIndex((item) => nameOf(item) === this.#selected);
    return { items, at: Math.max(at, 0) };
  }

  select(item: Item | undefined): void {
    this.#selected = item ? nameOf(item) : null;
  }

  show(what: "list" | "transcript"): void {
    this.#shown = { is: what };
  }

  /** Reads the task's diff and shows it, unless the user has selected another task meanwhile. */
  async showDiff(item: Item): Promise<void> {
    const { change, spec } = item.task;
    const { findings } = toTaskReport(item.view.state, item.task);
    const review = new Review(spec.id, findings, await this.actions.diff(item), this.commentsOn(item));
    if (this.#selected === nameOf(item)) this.#shown = { is: "review", review, name: nameOf(item), change };
  }

  get review(): Review | null {
    return this.#shown.is === "review" ? this.#shown.review : null;
  }

  /** The pager that is shown in place of the list, if any. */
  pagerFor(item: Item | undefined): Pager | null {
    if (this.#shown.is === "transcript" && item) return this.transcriptOf(item);
    return this.review?.pager ?? null;
  }

  /** A pager with the task's transcript, brought up to date. */
  transcriptOf(item: Item): Pager {
    const name = nameOf(item);
    if (this.#transcript?.name !== name) {
      const pager = new Pager(`${item.task.spec.id}: transcript`, "follows");
      const read = transcriptReader(item.view.files, item.task.spec);
      this.#transcript = { name, pager, readMore: (): void => pager.append(read(false).flatMap(transcriptLines)) };
    }
    this.#transcript.readMore();
    return this.#transcript.pager;
  }

  /** A task can be accepted or rejected here only while its current diff is on the screen. */
  isUnderReview(item: Item | undefined): boolean {
    const shown = this.#shown;
    if (!item || shown.is !== "review") return false;
    const showsCurrentDiff = shown.name === nameOf(item) && shown.change === item.task.change;
    return showsCurrentDiff && offered(needOf(item), "accept") !== undefined;
  }

  commentsOn(item: Item | undefined): Comment[] {
    return item ? (this.#comments.get(nameOf(item)) ?? []) : [];
  }

  addComment(item: Item, comment: Comment): void {
    this.#comments.set(nameOf(item), [...this.commentsOn(item), comment]);
  }

  /** Returns whether the task had any comments. */
  clearComments(item: Item): boolean {
    return this.#comments.delete(nameOf(item));
  }

  get unsentComments(): number {
    return [...this.#comments.values()].flat().length;
  }

  /** Opens a prompt for a line of text. */
  ask(label: string, onEnter: (text: string) => void): void {
    this.prompt = { label: `${label}: `, editor: new LineEditor(), onEnter };
  }

  confirm(question: string, onYes: () => void): void {
    this.prompt = { label: `${question} (y/n)`, editor: null, onEnter: onYes };
  }

  /** Lets an action run in the background, and then shows its result or its error in the footer. */
  reportOn<T>(action: Promise<T>, describeResult: (result: T) => string | null): void {
    void action.then(describeResult, describeError).then((remark) => {
      this.remark = remark;
      this.onChange();
    });
  }
}

function describeError(error: unknown): string {
  const { message, hints } = toProblem(error);
  return oneLine([message, ...hints].join(". "), 400);
}

// What the dashboard shows and what each key does. Drawing it is screen.tsx's job.
import { toProblem } from "../../../system/error.ts";
import { oneLine, printable } from "../../../system/text.ts";
import type { RunView } from "../../run/client/view.ts";
import type { Task } from "../../run/core/task.ts";
import { transcriptReader } from "../../run/reports/transcript.ts";
import { patchLines } from "../patch.ts";
import { transcriptLines } from "../transcript.ts";
import { Pager } from "./pager.ts";
import { orderTasks } from "./rows.ts";

/** What the keys can ask for. */
export interface Actions {
  diff(task: Task): Promise<string>;
  send(task: string, text: string): Promise<unknown>;
  retry(task: string, text: string | undefined): Promise<unknown>;
  decide(task: string, method: "accept" | "reject"): Promise<unknown>;
  /** False if it had ended already. */
  stop(task: string): Promise<boolean>;
  attach(task: string): void;
  leave(): void;
  /** Ctrl-C. */
  interrupt(): void;
}

/** A printable character, or the name of another key. */
export type Key =
  | { char: string }
  | { name: "up" | "down" | "pageUp" | "pageDown" | "home" | "end" | "enter" | "escape" | "backspace" | "interrupt" };

export type Prompt = { kind: "send" | "retry"; task: string; text: string } | { kind: "stop"; task: string };

export class Board {
  readonly view: RunView;
  pager: Pager | null = null;
  prompt: Prompt | null = null;
  /** How the last action went. */
  remark: string | null = null;
  /** The room for rows or text, as last drawn. */
  size: { columns: number; height: number } = { columns: 80, height: 16 };
  onChange: () => void = () => {};
  readonly #actions: Actions;
  /** A task and not a position, since rows move. Null until a key is pressed: then it is whichever is on top. */
  #selected: Task | null = null;
  #readMore: (() => void) | null = null;
  /** The diff that was last drawn, and whose it is. */
  #diff: { pager: Pager; task: Task; change: Task["change"] } | null = null;

  constructor(view: RunView, actions: Actions) {
    this.view = view;
    this.#actions = actions;
  }

  list(): { tasks: Task[]; at: number } {
    const tasks = orderTasks(this.view.state, this.view.activities);
    return { tasks, at: this.#selected ? tasks.indexOf(this.#selected) : 0 };
  }

  /** The held task whose diff, as it is now, is on the screen. Only that can be decided on. */
  get underReview(): Task | null {
    const { pager, task, change } = this.#diff ?? {};
    return pager === this.pager && task?.phase.is === "held" && task.change === change ? task : null;
  }

  /** Call when the run has changed. */
  refresh(): void {
    this.#readMore?.();
    this.onChange();
  }

  press(key: Key): void {
    this.remark = null;
    if ("name" in key && key.name === "interrupt" && !this.prompt) this.#actions.interrupt();
    else if (this.prompt) this.#answer(this.prompt, key);
    else this.#command("name" in key ? key.name : key.char);
    this.onChange();
  }

  /** Pasted text goes into an open prompt. It is never taken for keys. */
  paste(text: string): void {
    if (this.prompt && this.prompt.kind !== "stop") this.prompt.text += printable(text.replace(/\r\n?/g, "\n"));
    this.onChange();
  }

  #command(key: string): void {
    const { tasks, at } = this.list();
    const task = tasks[at];
    const { columns, height } = this.size;
    const moves: Record<string, number> = {
      up: -1,
      k: -1,
      down: 1,
      j: 1,
      pageUp: -height,
      pageDown: height,
      " ": height,
      home: -Infinity,
      g: -Infinity,
      end: Infinity,
      G: Infinity,
    };
    const by = moves[key];
    if (key === "q" && !this.pager) return this.#actions.leave();
    if (key === "q" || key === "escape") return void ([this.pager, this.#readMore] = [null, null]);
    if (by !== undefined && this.pager) return this.pager.scroll(by, columns, height);
    this.#selected = tasks[Math.min(Math.max(at + (by ?? 0), 0), tasks.length - 1)] ?? null;
    if (!task) return;

    const { id } = task.spec;
    if (key === "enter" || key === "l") this.#showTranscript(task);
    const decides = task.phase.is === "held" && (key === "y" || key === "n");
    if (decides && this.underReview === task) this.#decide(id, key === "y");
    else if (decides || key === "d") this.#try(this.#showDiff(task), () => null);
    if (key === "s") this.prompt = { kind: "send", task: id, text: "" };
    if (key === "r") this.prompt = { kind: "retry", task: id, text: "" };
    if (key === "x") this.prompt = { kind: "stop", task: id };
    if (key === "a") this.#actions.attach(id);
  }

  #decide(task: string, accept: boolean): void {
    [this.pager, this.#selected] = [null, null];
    this.#try(this.#actions.decide(task, accept ? "accept" : "reject"), () =>
      accept ? `Accepted ${task}.` : `Rejected ${task}. Its branch is kept.`,
    );
  }

  #answer(prompt: Prompt, key: Key): void {
    const { task } = prompt;
    if (prompt.kind === "stop") {
      this.prompt = null;
      if ("char" in key && key.char.toLowerCase() === "y")
        this.#try(this.#actions.stop(task), (stopped) =>
          stopped ? `Stopped ${task}. Its work is saved.` : `${task} had ended already.`,
        );
    } else if ("char" in key) {
      prompt.text += key.char;
    } else if (key.name === "backspace") {
      prompt.text = prompt.text.replace(/.$/su, "");
    } else if (key.name === "escape" || key.name === "interrupt") {
      this.prompt = null;
    } else if (key.name === "enter") {
      this.prompt = null;
      if (prompt.kind === "retry")
        this.#try(this.#actions.retry(task, prompt.text.trim() || undefined), () => `Retrying ${task}.`);
      else if (prompt.text.trim()) this.#try(this.#actions.send(task, prompt.text), () => `Sent to ${task}.`);
    }
  }

  #showTranscript({ spec }: Task): void {
    const pager = new Pager(`${spec.id}: transcript`, { follow: true });
    const read = transcriptReader(this.view.files, spec);
    [this.pager, this.#readMore] = [pager, (): void => pager.append(read(false).flatMap(transcriptLines))];
    this.#readMore();
  }

  async #showDiff(task: Task): Promise<void> {
    const pager = new Pager(`${task.spec.id}: diff`, { follow: false });
    [this.pager, this.#readMore] = [pager, null];
    const { change } = task;
    pager.append(patchLines((await this.#actions.diff(task)) || "No changes yet."));
    this.#diff = { pager, task, change };
  }

  #try<T>(action: Promise<T>, success: (result: T) => string | null): void {
    const describe = (error: unknown): string =>
      oneLine([toProblem(error).message, ...toProblem(error).hints].join(". "), 400);
    void action.then(success, describe).then((remark) => {
      this.remark = remark;
      this.onChange();
    });
  }
}

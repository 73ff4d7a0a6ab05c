import { usageError } from "../../system/error.ts";

/** An `extension_ui_request` from Pi's RPC mode. */
export interface Dialog {
  id: string;
  method: string;
  title?: string;
  message?: string;
  options?: string[];
  timeout?: number;
}

/** The dialogs that the user's own extensions have open in a headless Pi. Each blocks it until it is answered. */
export class Dialogs {
  #open: Dialog[] = [];
  readonly #respond: (response: object) => void;
  readonly #onChange: (question: string | null) => void;

  constructor(respond: (response: object) => void, onChange: (question: string | null) => void) {
    this.#respond = respond;
    this.#onChange = onChange;
  }

  raise(dialog: Dialog): void {
    if (!["select", "confirm", "input", "editor"].includes(dialog.method)) return;
    this.#set([...this.#open, dialog]);
    // Pi closes it by itself then, and tells nobody.
    if (dialog.timeout) setTimeout(() => this.#drop(dialog), dialog.timeout).unref();
  }

  answer(text: string): boolean {
    const [dialog] = this.#open;
    if (!dialog) return false;
    this.#respond({ type: "extension_ui_response", id: dialog.id, ...toResponse(dialog, text) });
    this.#drop(dialog);
    return true;
  }

  cancelAll(): void {
    for (const { id } of this.#open.splice(0)) this.#respond({ type: "extension_ui_response", id, cancelled: true });
  }

  #drop(dialog: Dialog): void {
    if (this.#open.includes(dialog)) this.#set(this.#open.filter((other) => other !== dialog));
  }

  #set(open: Dialog[]): void {
    this.#open = open;
    this.#onChange(open[0] ? toQuestion(open[0]) : null);
  }
}

function toQuestion({ method, title, message, options }: Dialog): string {
  const choices =
    method === "confirm" ? "(yes or no)" : options?.map((option, at) => `${at + 1}. ${option}`).join("  ");
  return [title, message, choices].filter(Boolean).join(" ");
}

function toResponse(dialog: Dialog, text: string): { value: string } | { confirmed: boolean } {
  const word = text.trim().toLowerCase();
  if (dialog.method === "confirm") {
    if (/^(y|yes|n|no)$/.test(word)) return { confirmed: word.startsWith("y") };
  } else if (dialog.options) {
    const value = dialog.options.find((option) => option.toLowerCase() === word) ?? dialog.options[Number(word) - 1];
    if (value !== undefined) return { value };
  } else {
    return { value: text };
  }
  throw usageError("that is not one of the answers", `The question: ${toQuestion(dialog)}`);
}

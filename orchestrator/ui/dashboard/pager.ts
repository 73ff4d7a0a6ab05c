import { stripVTControlCharacters, styleText } from "node:util";
import wrapAnsi from "wrap-ansi";

const MOST_LINES = 20_000;
const LONGEST_LINE = 4000;

interface Position {
  line: number;
  /** How many of its rows are above. */
  row: number;
}

/** Text that scrolls. Only the lines in view are wrapped, so its length and the terminal's width cost nothing. */
export class Pager {
  readonly title: string;
  /** The line that is pointed at, in one that has a cursor. It is always in view. */
  cursor: number | null;
  /** The room that it was last drawn in. */
  #size: { columns: number; height: number } = { columns: 80, height: 16 };
  #lines: string[] = [];
  /** Null to stay at the end. */
  #top: Position | null;
  #sought: string = "";

  constructor(title: string, kind: "follows" | "has a cursor") {
    this.title = title;
    [this.#top, this.cursor] = kind === "follows" ? [null, null] : [{ line: 0, row: 0 }, 0];
  }

  append(lines: readonly string[]): void {
    this.#lines = this.#lines.concat(lines);
    if (this.cursor === null && this.#top === null && this.#lines.length > 2 * MOST_LINES)
      this.#lines = ["… see `pleach logs` for the start", ...this.#lines.slice(-MOST_LINES)];
  }

  insert(at: number, line: string): void {
    this.#lines.splice(at, 0, line);
  }

  /** One step moves the cursor, if there is one. More scroll by rows. Reaching the end follows what comes. */
  move(by: number): void {
    if (this.cursor !== null && Math.abs(by) === 1) {
      this.cursor = Math.min(Math.max(this.cursor + by, 0), this.#lines.length - 1);
      for (let rows = 0; !this.#shown().includes(this.cursor) && rows < LONGEST_LINE; rows++) this.#scroll(by);
      return;
    }
    this.#scroll(by);
    const shown = this.#shown();
    if (this.cursor !== null) this.cursor = Math.min(Math.max(this.cursor + by, shown[0] ?? 0), shown.at(-1) ?? 0);
  }

  /** Puts the line at the top, as far as the end allows. */
  goTo(line: number): void {
    this.#top = { line, row: 0 };
    this.#scroll(0);
    if (this.cursor !== null) this.cursor = line;
  }

  /** Goes to the next line that has the text, in any letter case. Without a text, to the next that has the last one. */
  search(text: string): boolean {
    const sought = (this.#sought = text.toLowerCase() || this.#sought);
    const from = this.cursor ?? this.#top?.line ?? -1;
    const has = (line: string): boolean =>
      sought !== "" && stripVTControlCharacters(line).toLowerCase().includes(sought);
    const below = this.#lines.findIndex((line, at) => at > from && has(line));
    const found = below >= 0 ? below : this.#lines.findIndex(has);
    if (found >= 0) this.goTo(found);
    return found >= 0;
  }

  view(columns: number, height: number): string[] {
    this.#size = { columns, height };
    const mark = (line: number): string => (line === this.cursor ? styleText("bold", "›") : " ");
    return this.#rows().map(({ line, text }) => (this.cursor === null ? text : mark(line) + text));
  }

  #shown(): number[] {
    return this.#rows().map(({ line }) => line);
  }

  #rows(): { line: number; text: string }[] {
    const { line, row } = this.#top ?? this.#end();
    const rows: { line: number; text: string }[] = [];
    for (let at = line; at < this.#lines.length && rows.length < row + this.#size.height; at++)
      rows.push(...this.#wrap(at).map((text) => ({ line: at, text })));
    return rows.slice(row, row + this.#size.height);
  }

  #scroll(by: number): void {
    const end = this.#end();
    let { line, row } = this.#top ?? end;
    if (Math.abs(by) === Infinity) [line, row] = by < 0 ? [0, 0] : [end.line, end.row];
    else row += by;
    while (row < 0 && line > 0) row += this.#wrap(--line).length;
    while (line < end.line && row >= this.#wrap(line).length) row -= this.#wrap(line++).length;
    this.#top = line > end.line || (line === end.line && row >= end.row) ? null : { line, row: Math.max(row, 0) };
  }

  #end(): Position {
    let [line, rows] = [this.#lines.length, 0];
    while (line > 0 && rows < this.#size.height) rows += this.#wrap(--line).length;
    return { line, row: Math.max(0, rows - this.#size.height) };
  }

  #wrap(line: number): string[] {
    const text = (this.#lines[line] ?? "").slice(0, LONGEST_LINE).replaceAll("\t", "    ");
    return wrapAnsi(text, this.#size.columns - Number(this.cursor !== null), { hard: true, trim: false }).split("\n");
  }
}

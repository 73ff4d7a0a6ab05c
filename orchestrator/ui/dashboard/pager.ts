import wrapAnsi from "wrap-ansi";

const MOST_LINES = 20_000;
const LONGEST_LINE = 4000;

/** Text that scrolls. Only the lines in view are wrapped, so its length and the terminal's width cost nothing. */
export class Pager {
  readonly title: string;
  #lines: string[] = [];
  /** The first line in view and how many of its rows are above, or null to stay at the end. */
  #top: { line: number; row: number } | null;

  constructor(title: string, { follow }: { follow: boolean }) {
    this.title = title;
    this.#top = follow ? null : { line: 0, row: 0 };
  }

  append(lines: readonly string[]): void {
    this.#lines = this.#lines.concat(lines);
    if (this.#top === null && this.#lines.length > 2 * MOST_LINES)
      this.#lines = ["… see `pleach logs` for the start", ...this.#lines.slice(-MOST_LINES)];
  }

  /** By rows. Reaching the end follows what comes. */
  scroll(by: number, columns: number, height: number): void {
    const end = this.#end(columns, height);
    let { line, row } = this.#top ?? end;
    if (Math.abs(by) === Infinity) [line, row] = by < 0 ? [0, 0] : [end.line, end.row];
    else row += by;
    while (row < 0 && line > 0) row += this.#wrap(--line, columns).length;
    while (line < end.line && row >= this.#wrap(line, columns).length) row -= this.#wrap(line++, columns).length;
    this.#top = line > end.line || (line === end.line && row >= end.row) ? null : { line, row: Math.max(row, 0) };
  }

  view(columns: number, height: number): string[] {
    const { line, row } = this.#top ?? this.#end(columns, height);
    const rows: string[] = [];
    for (let at = line; at < this.#lines.length && rows.length < row + height; at++)
      rows.push(...this.#wrap(at, columns));
    return rows.slice(row, row + height);
  }

  #end(columns: number, height: number): { line: number; row: number } {
    let [line, rows] = [this.#lines.length, 0];
    while (line > 0 && rows < height) rows += this.#wrap(--line, columns).length;
    return { line, row: Math.max(0, rows - height) };
  }

  #wrap(line: number, columns: number): string[] {
    const text = (this.#lines[line] ?? "").slice(0, LONGEST_LINE).replaceAll("\t", "    ");
    return wrapAnsi(text, columns, { hard: true, trim: false }).split("\n");
  }
}

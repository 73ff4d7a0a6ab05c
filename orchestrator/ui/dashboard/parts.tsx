// The components that the dashboard's screen is made of.

import { Box, Text } from "ink";
import type { ReactElement } from "react";
import wrapAnsi from "wrap-ansi";
import { oneLine } from "../../../system/text/text.ts";
import type { Pager } from "./pager.ts";
import type { Row } from "./rows.ts";

const COLOURS: Readonly<Record<Row["state"], string | undefined>> = {
  waiting: "yellow",
  silent: "yellow",
  failed: "red",
  stopped: "red",
  running: "cyan",
  held: "blue",
  discarded: undefined,
  ready: "blue",
  merged: "green",
  done: "green",
  queued: undefined,
  skipped: undefined,
};
const HEADINGS: Cells = {
  id: "TASK",
  word: "STATE",
  title: "TITLE",
  time: "TIME",
  turns: "TURNS",
  context: "CTX",
  cost: "COST",
  files: "FILES",
  now: () => "NOW",
};
const WORD_WIDTH = 8;
/** The margin at the left of each row, which holds the mark of the selected one. */
const MARGIN = 2;

type Cells = Omit<Row, "state">;

export interface ListLayout {
  width: number;
  idWidth: number;
  /** Without a column for it, a task's title stands in the last column, while that has nothing else to say. */
  titleWidth: number;
  /** Which of the time, the turns, the context, the cost and the files are shown. */
  numbers: "all" | "time and cost" | "none";
  narrow: boolean;
}

/** `selected` is a position in `rows`. */
export function TaskList(props: { rows: Row[]; selected: number; layout: ListLayout }): ReactElement {
  const { rows, selected, layout } = props;
  return (
    <Box flexDirection="column" width={layout.width} flexShrink={0}>
      <Line dim>{`  ${cells(HEADINGS, layout).join("")}`}</Line>
      {rows.map((row, index) => (
        <TaskLine key={index} row={row} layout={layout} selected={index === selected} />
      ))}
    </Box>
  );
}

export function Paged({ pager, columns, height }: { pager: Pager; columns: number; height: number }): ReactElement {
  return (
    <Box flexDirection="column" width={columns} flexShrink={0}>
      <Line bold>{pager.title}</Line>
      {pager.view(columns, height).map((line, index) => (
        <Line key={index}>{line}</Line>
      ))}
    </Box>
  );
}

/** One line of text, cut at the edge of the screen. An empty text still takes up its line. */
export function Line(props: { children: string; bold?: boolean; dim?: boolean; colour?: string }): ReactElement {
  const { children, bold, dim, colour } = props;
  const style = usesColour() ? { bold, dimColor: dim, color: colour } : {};
  return (
    <Text wrap="truncate-end" {...style}>
      {children || " "}
    </Text>
  );
}

function TaskLine({ row, layout, selected }: { row: Row; layout: ListLayout; selected: boolean }): ReactElement {
  const [id, state, rest] = cells(row, layout);
  return (
    <Text wrap="truncate-end" bold={selected && usesColour()}>
      {selected ? "› " : "  "}
      {id}
      <Text color={usesColour() ? COLOURS[row.state] : undefined}>{state}</Text>
      {rest}
    </Text>
  );
}

/** Padding by length is enough for the ids and the numbers. ink cuts the last column to fit. */
function cells(row: Cells, { width, idWidth, titleWidth, numbers }: ListLayout): [string, string, string] {
  const time = row.time.padStart(6);
  const cost = row.cost.padStart(7);
  const shown = {
    all: [time, row.turns.padStart(5), row.context.padStart(4), cost, row.files.padStart(5)],
    "time and cost": [time, cost],
    none: [],
  }[numbers].join(" ");
  const title = titleWidth > 0 ? ` ${fitted(row.title, titleWidth)}` : "";
  const used = MARGIN + idWidth + 1 + WORD_WIDTH + shown.length + (titleWidth > 0 ? titleWidth + 1 : 0) + 2;
  const now = row.now(Math.max(width - used, 10)) || (titleWidth > 0 ? "" : row.title);
  return [oneLine(row.id, idWidth).padEnd(idWidth + 1), row.word.padEnd(WORD_WIDTH), `${title}${shown}  ${now}`];
}

/** Cuts or pads a text to this many columns, of which a character may take two. */
function fitted(text: string, width: number): string {
  const padded = oneLine(text, width) + " ".repeat(width);
  return wrapAnsi(padded, width, { hard: true, wordWrap: false, trim: false }).split("\n", 1)[0] ?? "";
}

/** ink's own colours ignore NO_COLOR. */
function usesColour(): boolean {
  return !process.env["NO_COLOR"];
}

import { Box, type Key as InkKey, render, Text, useInput, usePaste, useWindowSize } from "ink";
import { type ReactElement, useEffect, useReducer } from "react";
import wrapAnsi from "wrap-ansi";
import { oneLine } from "../../../system/text.ts";
import type { Board, Key, Prompt } from "./board.ts";
import { detailLine, progressLine, queueLines, type Row, titleLine, toRow } from "./rows.ts";

/** The lines above and below the rows, without those of the queue. */
const FRAME_LINES = 6;
/** Below this width the lesser columns and the keys' names make way, as in a half of a split window. */
const NARROW = 76;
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
const HEADINGS = {
  id: "TASK",
  state: "STATE",
  time: "TIME",
  turns: "TURNS",
  context: "CTX",
  cost: "COST",
  files: "FILES",
  now: "NOW",
};

interface Layout {
  idWidth: number;
  narrow: boolean;
}

/** Takes the terminal over. Returns the function that gives it back. */
export function drawBoard(board: Board): () => Promise<void> {
  const app = render(<Screen board={board} />, {
    exitOnCtrlC: false,
    alternateScreen: true,
    interactive: true,
    patchConsole: false,
    maxFps: 10,
  });
  const gone = app.waitUntilExit();
  return async () => {
    app.unmount();
    await gone;
    // Node goes on reading the terminal until told, and would take keys from the program that comes next.
    process.stdin.pause();
  };
}

function Screen({ board }: { board: Board }): ReactElement {
  const { columns, rows } = useWindowSize();
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => void (board.onChange = redraw), [board]);
  useInput((input, key) => toKeys(input, key).forEach((pressed) => board.press(pressed)));
  usePaste((text) => board.paste(text));

  const { state, activities } = board.view;
  const { pager, prompt } = board;
  const queue = queueLines(state, Date.now()).slice(0, pager ? 1 : Math.max(1, rows >> 2));
  const height = Math.max(1, rows - FRAME_LINES - queue.length);
  board.size = { columns, height };
  const { tasks, at } = board.list();
  const first = Math.max(0, Math.min(at - (height >> 1), tasks.length - height));
  const shown = tasks.slice(first, first + height).map((task) => toRow(state, task, activities));
  const idWidth = Math.min(Math.max(4, ...shown.map(({ id }) => id.length)), columns >> 2);
  const layout = { idWidth, narrow: columns < NARROW };
  const { share, text } = progressLine(state, Date.now());
  const barWidth = layout.narrow ? 10 : 20;
  const bar = "█".repeat(Math.floor(share * barWidth)).padEnd(barWidth, "░");
  const selected = shown[at - first];
  const footer = wrapAnsi(
    prompt ? promptText(prompt) : oneLine(board.remark ?? (board.underReview ? "" : detailLine(state, selected)), 600),
    columns,
    {
      hard: true,
      trim: false,
    },
  ).split("\n");
  const position = tasks.length > height ? ` · ${at + 1}/${tasks.length}` : "";

  return (
    <Box flexDirection="column" width={columns} height={rows} overflow="hidden">
      <Line bold>{titleLine(state)}</Line>
      {pager ? <Line bold>{pager.title}</Line> : <Line dim>{`  ${cells(HEADINGS, layout).join("")}`}</Line>}
      <Box flexDirection="column" height={height} flexShrink={0}>
        {pager
          ? pager.view(columns, height).map((line, index) => <Line key={index}>{line}</Line>)
          : shown.map((row) => <TaskLine key={row.id} row={row} layout={layout} selected={row === selected} />)}
      </Box>
      {queue.map((line, index) => (
        <Line key={index}>{line}</Line>
      ))}
      <Line>{`${bar} ${text}${position}`}</Line>
      {[0, 1].map((index) => (
        <Line key={index} colour="yellow">
          {(prompt ? footer.slice(-2) : footer)[index] ?? ""}
        </Line>
      ))}
      <Line dim>{keyHelp(board, layout)}</Line>
    </Box>
  );
}

function TaskLine({ row, layout, selected }: { row: Row; layout: Layout; selected: boolean }): ReactElement {
  const [id, state, rest] = cells(row, layout);
  return (
    <Text wrap="truncate-end" bold={selected && coloured()}>
      {selected ? "› " : "  "}
      {id}
      <Text color={coloured() ? COLOURS[row.state] : undefined}>{state}</Text>
      {rest}
    </Text>
  );
}

function Line({
  children,
  bold,
  dim,
  colour,
}: {
  children: string;
  bold?: boolean;
  dim?: boolean;
  colour?: string;
}): ReactElement {
  const style = coloured() ? { bold, dimColor: dim, color: colour } : {};
  return (
    <Text wrap="truncate-end" {...style}>
      {children || " "}
    </Text>
  );
}

/** Only the last column can hold wide characters, and ink cuts that to fit. */
function cells(row: Record<keyof Row, string>, { idWidth, narrow }: Layout): string[] {
  const [time, cost] = [row.time.padStart(6), row.cost.padStart(7)];
  const numbers = narrow
    ? [time, cost]
    : [time, row.turns.padStart(5), row.context.padStart(4), cost, row.files.padStart(5)];
  return [
    oneLine(row.id, idWidth).padEnd(idWidth + 1),
    row.state.slice(0, 7).padEnd(7),
    `${numbers.join(" ")}  ${row.now}`,
  ];
}

function promptText(prompt: Prompt): string {
  if (prompt.kind === "stop") return `Stop ${prompt.task}, and save its work? (y/n)`;
  const label = prompt.kind === "send" ? `To ${prompt.task}` : `Retry ${prompt.task}, with a message or none`;
  return `${label}: ${prompt.text.slice(-500).replace(/\s/g, " ")}▌`;
}

function keyHelp({ prompt, pager, underReview }: Board, { narrow }: Layout): string {
  if (prompt) return prompt.kind === "stop" ? "" : "enter send  esc cancel";
  if (underReview)
    return narrow
      ? "y accept  n reject  s send  esc"
      : "↑↓ scroll  y accept  n reject  s ask for changes  enter log  esc back";
  if (narrow) return `↑↓ enter d s a x r  ${pager ? "esc back" : "q leave"}`;
  return pager
    ? "↑↓ scroll  enter log  d diff  s send  a attach  x stop  r retry  esc back"
    : "↑↓  enter log  d diff  s send/answer  a attach  x stop  r retry  q leave";
}

/** ink's own colours do not heed NO_COLOR. */
function coloured(): boolean {
  return !process.env["NO_COLOR"];
}

/** Keys that are typed quickly arrive together. */
function toKeys(input: string, key: InkKey): Key[] {
  const named = {
    up: key.upArrow,
    down: key.downArrow,
    pageUp: key.pageUp,
    pageDown: key.pageDown,
    home: key.home,
    end: key.end,
    enter: key.return,
    escape: key.escape,
    backspace: key.backspace || key.delete,
    interrupt: key.ctrl && input === "c",
  };
  const name = (Object.keys(named) as (keyof typeof named)[]).find((candidate) => named[candidate]);
  if (name) return [{ name }];
  if (key.ctrl || key.meta) return [];
  const controls: Record<string, keyof typeof named> = {
    "\r": "enter",
    "\n": "enter",
    "\x7f": "backspace",
    "\x03": "interrupt",
  };
  return Array.from(input).flatMap((char): Key[] =>
    controls[char] ? [{ name: controls[char] }] : /\p{Cc}/u.test(char) ? [] : [{ char }],
  );
}

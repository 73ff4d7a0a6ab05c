// Draws the dashboard with ink, and divides the terminal among its parts.

import { Box, render, useInput, usePaste, useWindowSize } from "ink";
import { type ReactElement, useEffect, useReducer } from "react";
import { paste, press } from "./bindings.ts";
import type { Board } from "./board.ts";
import { footerLines, keyHelp } from "./footer.ts";
import { toKeys } from "./keys.ts";
import { Line, type ListLayout, Paged, TaskList } from "./parts.tsx";
import { type Row, toRow } from "./rows.ts";
import { openTitleLine, progressLine, queueLines, titleLine, totalsLine } from "./run-lines.ts";

/** The lines that are always there: the title, the column headings, the progress bar and the keys. */
const FRAME_LINES = 4;
/** Below this width, as in half of a split window, the lesser columns and the names of the keys are left out. */
const NARROW = 78;
/** From this width on, the list has a column for the titles. */
const ROOMY = 110;
/** From this width on, the selected task's transcript is shown beside the list. */
const WIDE = 160;
/** The margin, border and padding between the list and that transcript. */
const GUTTER = 3;

/** Takes over the terminal, and returns a function that restores it. */
export function drawBoard(board: Board): () => Promise<void> {
  const app = render(<Screen board={board} />, {
    exitOnCtrlC: false,
    alternateScreen: true,
    interactive: true,
    patchConsole: false,
    maxFps: 10,
  });
  const exited = app.waitUntilExit();
  return async () => {
    app.unmount();
    await exited;
    // Node keeps reading the terminal until it is paused, and would take keys from the program that comes next.
    process.stdin.pause();
  };
}

function Screen({ board }: { board: Board }): ReactElement {
  const { columns, rows } = useWindowSize();
  const [, redraw] = useReducer((draws: number) => draws + 1, 0);
  useEffect(() => {
    board.onChange = redraw;
  }, [board]);
  useInput((input, key) => toKeys(input, key).forEach((pressed) => press(board, pressed)));
  usePaste((text) => paste(board, text));

  const now = Date.now();
  const { items, at } = board.list();
  const item = items[at];
  const pager = board.pagerFor(item);
  const { source } = board;
  const withRun = Array.isArray(source);

  // Beside the list, the footer may take half of the screen and the queue a quarter. A pager leaves them the minimum.
  const footer = footerLines(board, item, columns, pager ? 2 : Math.floor(rows / 2));
  const mostQueueLines = pager ? 1 : Math.max(1, Math.floor(rows / 4));
  // A recipe may run the check before it has any task to select.
  const view = withRun ? item?.view : source;
  const queue = view && (view.peer || !withRun) ? queueLines(view.state, now).slice(0, mostQueueLines) : [];
  const height = Math.max(1, rows - FRAME_LINES - footer.length - queue.length);
  board.height = height;

  // The list scrolls so that the selected row stays in the middle.
  const first = Math.max(0, Math.min(at - Math.floor(height / 2), items.length - height));
  const shown = items.slice(first, first + height).map((one) => toRow(one, { withRun }));
  const transcript = item && !pager && columns >= WIDE ? board.transcriptOf(item) : null;
  const layout = layOutList(shown, transcript ? Math.floor(columns / 2) : columns, { withRun });

  const barWidth = layout.narrow ? 10 : 20;
  const progress = withRun ? totalsLine(items) : progressLine(source.state, now, barWidth);
  const position = items.length > height ? ` · ${at + 1}/${items.length}` : "";

  return (
    <Box flexDirection="column" width={columns} height={rows} overflow="hidden">
      <Line bold>{withRun ? openTitleLine(items) : titleLine(source)}</Line>
      <Box height={height + 1} flexShrink={0}>
        {pager ? (
          <Paged pager={pager} columns={columns} height={height} />
        ) : (
          <TaskList rows={shown} selected={at - first} layout={layout} />
        )}
        {transcript && (
          <Box
            borderStyle="single"
            borderTop={false}
            borderBottom={false}
            borderRight={false}
            marginLeft={1}
            paddingLeft={1}
          >
            <Paged pager={transcript} columns={columns - layout.width - GUTTER} height={height} />
          </Box>
        )}
      </Box>
      {queue.map((line, index) => (
        <Line key={index}>{line}</Line>
      ))}
      <Line>{progress + position}</Line>
      {footer.map((line, index) => (
        <Line key={index} colour="yellow">
          {line}
        </Line>
      ))}
      <Line dim>{keyHelp(board, item, layout)}</Line>
    </Box>
  );
}

/** The ids may take a quarter of the width, or a third if they start with their run's id. */
function layOutList(rows: readonly Row[], width: number, { withRun }: { withRun: boolean }): ListLayout {
  const longestId = Math.max("TASK".length, ...rows.map(({ id }) => id.length));
  const idWidth = Math.min(longestId, Math.floor(width / (withRun ? 3 : 4)));
  const narrow = width < NARROW;
  // Across runs, a task's title says more than its numbers do.
  const isRoomy = width >= ROOMY;
  const titleWidth = isRoomy || (withRun && !narrow) ? Math.floor(width / 4) : 0;
  const ofOpenTasks = isRoomy ? "time and cost" : "none";
  const ofRun = narrow ? "time and cost" : "all";
  return { width, idWidth, titleWidth, numbers: withRun ? ofOpenTasks : ofRun, narrow };
}

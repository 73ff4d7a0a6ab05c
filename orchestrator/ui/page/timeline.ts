// The timeline of the HTML report: a row for each lane of checks, and a row for each task.

import { duration, oneLine } from "../../../system/text/text.ts";
import { portableText } from "../../reports/account.ts";
import type { CheckSpan, Setback, Span, TaskSpan } from "../../reports/timeline.ts";
import { describeCheck } from "./checks.ts";
import { type Html, markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";
import { taskAnchor } from "./text.ts";

/** What each bar means, by its CSS class. */
const BARS = {
  running: "at work",
  waiting: "waiting for you",
  held: "held",
  ready: "in the queue",
  green: "check passed",
  red: "check failed",
  checking: "check running",
  cancelled: "check cancelled",
} satisfies Record<TaskSpan["phase"], string> & Record<string, string>;
type Bar = keyof typeof BARS;

const SIGNS: Record<Setback["kind"], string> = { "sent back": "↺", blocked: "?", stopped: "■", failed: "✕" };

/** The distances between the axis's labels to choose from, in seconds. Longer ones are whole days. */
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200];
const DAY_MS = 86_400_000;
const MOST_STEPS = 5;

export function timelineSection({ state, timeline, report: { ms } }: PageData): Section {
  const percent = (time: number): string => `${((100 * time) / Math.max(ms, 1)).toFixed(2)}%`;
  /** The legend explains only what is drawn. */
  const drawn = new Set<string>();

  function drawBar({ since, until }: Span, kind: Bar, ...about: string[]): Html {
    const length = (until ?? ms) - since;
    const title = [BARS[kind], ...about, duration(length)].join(", ");
    drawn.add(kind);
    return markup`<i class="bar ${kind}" style="left:${percent(since)};width:${percent(length)}" title="${title}"></i>`;
  }
  function drawSetback({ at, kind, why }: Setback): Html {
    drawn.add(kind);
    return drawSign(
      kind,
      markup` style="left:${percent(at)}" title="${kind}: ${oneLine(portableText(state, why), 200)}"`,
    );
  }

  const lanes = [...Map.groupBy(timeline.checks, ({ lane }) => lane)].map(([lane, checks]) => {
    const bars = checks.map((check) => drawBar(check, barOf(check), describeCheck(check)));
    return drawRow(markup`<span class="dim">${lane === 0 && "checks"}</span>`, bars);
  });
  const tasks = [...state.tasks.values()].map((task) => {
    const { spans = [], setbacks = [] } = timeline.tasks.get(task) ?? {};
    const label = markup`<a class="${task.phase.is}" href="#${taskAnchor(task)}" title="${task.spec.id}">${task.spec.id}</a>`;
    return drawRow(label, [...spans.map((span) => drawBar(span, span.phase)), ...setbacks.map(drawSetback)]);
  });
  const step = stepFor(ms);
  const ticks = Array.from({ length: Math.floor(ms / step) + 1 }, (_, at) => at * step);
  const axis = ticks.map((time) => markup`<span style="left:${percent(time)}">${duration(time)}</span>`);
  const body = markup`${drawLegend(drawn)}<div class="timeline" style="--step:${percent(step)}">
<div class="axis dim">${drawRow(markup`<span></span>`, axis)}</div>${lanes}${tasks}</div>`;
  return { title: "Timeline", body };
}

function drawRow(label: Html, track: readonly Html[]): Html {
  return markup`<div class="row">${label}<div class="track">${track}</div></div>\n`;
}

function drawSign(kind: Setback["kind"], attributes?: Html): Html {
  return markup`<i class="sign ${kind.replace(" ", "-")}"${attributes}>${SIGNS[kind]}</i>`;
}

function drawLegend(drawn: ReadonlySet<string>): Html {
  const bars = Object.entries(BARS).map(
    ([kind, meaning]) => drawn.has(kind) && markup`<span><i class="bar ${kind}"></i> ${meaning}</span>`,
  );
  const kinds = Object.keys(SIGNS) as Setback["kind"][];
  const signs = kinds.map((kind) => drawn.has(kind) && markup`<span>${drawSign(kind)} ${kind}</span>`);
  return markup`<p class="legend dim">${bars}${signs}</p>`;
}

function barOf({ verdict, until }: CheckSpan): Bar {
  if (verdict) return verdict.green ? "green" : "red";
  return until === null ? "checking" : "cancelled";
}

function stepFor(ms: number): number {
  const least = ms / MOST_STEPS;
  return STEPS.map((seconds) => seconds * 1000).find((step) => step >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
}

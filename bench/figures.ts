// What a case measures, and how rounds of it are summed up.
import type { Lab } from "./lab.ts";

export interface Reading {
  name: string;
  unit: string;
  ours: number;
  /** What it is held against, in the same unit and the same round. */
  beside?: number;
  /** The most that ours / beside may be, or `ours` itself where nothing stands beside it. */
  goal?: number;
}

export interface Case {
  /** Readies the lab, and returns the function that measures one round. */
  prepare(lab: Lab): Promise<() => Promise<Reading[]>>;
  /** For a case that is too slow for the usual number. */
  mostRounds?: number;
}

export interface Spread {
  median: number;
  low: number;
  high: number;
}

export interface Figure extends Pick<Reading, "name" | "unit" | "goal"> {
  ours: Spread;
  beside: Spread | null;
  ratio: Spread | null;
}

export function sumUp(readings: readonly Reading[]): Figure[] {
  return [...Map.groupBy(readings, ({ name }) => name)].map(([name, rounds]) => {
    const paired = rounds.every(({ beside }) => beside !== undefined);
    return {
      name,
      unit: rounds[0]?.unit ?? "",
      goal: rounds[0]?.goal,
      ours: spread(rounds.map(({ ours }) => ours)),
      beside: paired ? spread(rounds.map(({ beside = 0 }) => beside)) : null,
      ratio: paired ? spread(rounds.map(({ ours, beside = 0 }) => ours / beside)) : null,
    };
  });
}

function meetsGoal({ goal = Infinity, ours, ratio }: Figure): boolean {
  return (ratio ?? ours).median <= goal;
}

export function toTable(figures: readonly Figure[]): string {
  const show = (values: Spread | null, unit: string): string =>
    values
      ? `${short(values.median)}${unit}${short(values.low) === short(values.high) ? "" : ` (${short(values.low)}–${short(values.high)})`}`
      : "";
  const rows = figures.map((figure) => {
    const { name, unit, goal, ours, beside, ratio } = figure;
    const verdict =
      goal === undefined ? "" : `${short(goal)}${ratio ? "" : ` ${unit}`}: ${meetsGoal(figure) ? "met" : "missed"}`;
    return `| ${[name, show(ours, ` ${unit}`), show(beside, ` ${unit}`), show(ratio, ""), verdict].join(" | ")} |`;
  });
  return ["| Work | pleach | Beside it | Ratio | Goal, at most |", "|---|---|---|---|---|", ...rows].join("\n");
}

export function short(value: number): string {
  return String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

export function spread(values: readonly number[]): Spread {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (position: number): number => sorted[position] ?? Number.NaN;
  return {
    median: (at((sorted.length - 1) >> 1) + at(sorted.length >> 1)) / 2,
    low: at(0),
    high: at(sorted.length - 1),
  };
}

import { type Figure, meetsGoal, short } from "./figures.ts";

const [WIDTH, LABELS, ROW] = [760, 300, 30];
const TICKS = [1 / 16, 1 / 4, 1, 4, 16];

/** Each ratio as a dot on its range, and its goal as an upright bar, on a logarithmic scale. */
export function toChart(figures: readonly Figure[]): string {
  const x = (ratio: number): number => Math.round(LABELS + ((Math.log2(ratio) + 4.5) / 9.5) * (WIDTH - LABELS));
  const rows = figures.flatMap((figure) => (figure.ratio ? [{ ...figure, ratio: figure.ratio }] : []));
  const bottom = ROW * (rows.length + 1.5);
  const grid = TICKS.map(
    (tick) =>
      `<path d="M${x(tick)} ${ROW * 1.4}V${bottom}" stroke="${tick === 1 ? "#888" : "#ddd"}"/><text x="${x(tick)}" y="${bottom + 16}" text-anchor="middle">${tick < 1 ? `1/${1 / tick}` : tick}</text>`,
  );
  const marks = rows.map((figure, at) => {
    const { name, goal, ratio } = figure;
    const [y, colour] = [ROW * (at + 2), meetsGoal(figure) ? "#1a7f37" : "#cf222e"];
    return [
      `<text x="10" y="${y + 4}">${name}</text>`,
      goal === undefined ? "" : `<path d="M${x(goal)} ${y - 10}v20" stroke="#000" stroke-width="2"/>`,
      `<path d="M${x(ratio.low)} ${y}H${x(ratio.high)}" stroke="${colour}" stroke-width="3"/>`,
      `<circle cx="${x(ratio.median)}" cy="${y}" r="5" fill="${colour}"/>`,
      `<text x="${x(Math.min(ratio.low, goal ?? Infinity)) - 9}" y="${y + 4}" text-anchor="end" fill="${colour}">${short(ratio.median)}</text>`,
    ].join("");
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + ROW}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="10" y="22" font-weight="bold">pleach over what stands beside it. Further left is better, and the bar is the goal.</text>',
    ...grid,
    ...marks,
    "</svg>\n",
  ].join("\n");
}

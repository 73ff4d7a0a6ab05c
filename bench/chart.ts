import { type Figure, short } from "./figures.ts";

const [WIDTH, LABELS, ROW] = [960, 520, 24];
const TICKS = [1 / 16, 1 / 4, 1, 4, 16];
const COLOUR = "#0969da";

/** Draws each ratio as a dot on its range, on a logarithmic scale. */
export function toChart(figures: readonly Figure[]): string {
  const x = (ratio: number): number => Math.round(LABELS + ((Math.log2(ratio) + 4.5) / 9.5) * (WIDTH - LABELS));
  const rows = figures.flatMap(({ name, ratio }) => (ratio ? [{ name, ratio }] : []));
  const bottom = ROW * (rows.length + 1.5);
  const grid = TICKS.map(
    (tick) =>
      `<path d="M${x(tick)} ${ROW * 1.4}V${bottom}" stroke="${tick === 1 ? "#888" : "#ddd"}"/><text x="${x(tick)}" y="${bottom + 16}" text-anchor="middle">${tick < 1 ? `1/${1 / tick}` : tick}</text>`,
  );
  const marks = rows.map(({ name, ratio }, at) => {
    const y = ROW * (at + 2);
    return [
      `<text x="10" y="${y + 4}">${name}</text>`,
      `<path d="M${x(ratio.low)} ${y}H${x(ratio.high)}" stroke="${COLOUR}" stroke-width="3"/>`,
      `<circle cx="${x(ratio.median)}" cy="${y}" r="5" fill="${COLOUR}"/>`,
      `<text x="${x(ratio.low) - 9}" y="${y + 4}" text-anchor="end" fill="${COLOUR}">${short(ratio.median)}</text>`,
    ].join("");
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + ROW}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="10" y="22" font-weight="bold">The figure of pleach, divided by the one beside it. Further left is better.</text>',
    ...grid,
    ...marks,
    "</svg>\n",
  ].join("\n");
}

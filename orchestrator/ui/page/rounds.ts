// How a recipe's count of failures has fallen from round to round, as bars on the HTML report.

import { markup } from "./html.ts";
import type { PageData, Section } from "./section.ts";

export function roundsSection({ report: { failures } }: PageData): Section | null {
  if (failures.length < 2) return null;
  const most = Math.max(...failures, 1);
  const rows = failures.map((left, round) => {
    const bar = markup`<span class="${left > 0 ? "red" : "green"}" style="width: ${((85 * left) / most).toFixed(1)}%"></span>`;
    return markup`<dt>${round === 0 ? "At the start" : `After round ${round}`}</dt><dd>${bar}${left}</dd>\n`;
  });
  return { title: "Failures", body: markup`<dl class="rounds">${rows}</dl>` };
}

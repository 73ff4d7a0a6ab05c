// The HTML report: a whole run on one page, which has no script and loads nothing.

import { failedChecksSection } from "./checks.ts";
import { drawHeader, repositoryName } from "./header.ts";
import { Html, markup } from "./html.ts";
import { needsSection } from "./needs.ts";
import { answerSection, publishedSection } from "./outcome.ts";
import { roundsSection } from "./rounds.ts";
import type { PageData, Section } from "./section.ts";
import { STYLE } from "./style.ts";
import { tasksSection } from "./tasks.ts";
import { timelineSection } from "./timeline.ts";

/** The sections in their order. One that has nothing to show returns null. */
const SECTIONS: readonly ((data: PageData) => Section | null)[] = [
  needsSection,
  publishedSection,
  roundsSection,
  timelineSection,
  tasksSection,
  answerSection,
  failedChecksSection,
];

export function toPage(data: PageData): string {
  const sections = SECTIONS.flatMap((draw) => draw(data) ?? []);
  const links = sections.map((section) => markup`<a href="#${anchorOf(section)}">${headingOf(section)}</a>`);
  const bodies = sections.map(
    (section) => markup`<section id="${anchorOf(section)}"><h2>${headingOf(section)}</h2>\n${section.body}</section>\n`,
  );
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>pleach run ${data.report.run} in ${repositoryName(data)}</title><style>${new Html(STYLE)}</style></head><body>
${drawHeader(data)}
<nav>${links}</nav>
<main>${bodies}</main>
</body></html>
`.source;
}

function anchorOf({ title }: Section): string {
  return title.toLowerCase().replace(/\W+/g, "-");
}

function headingOf({ title, count }: Section): Html {
  return markup`${title}${count !== undefined && markup` <span class="count">${count}</span>`}`;
}

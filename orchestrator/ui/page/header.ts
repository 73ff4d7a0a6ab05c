// The top of the HTML report: where and when the run was, and how it went.

import { basename } from "node:path";
import { printable } from "../../../system/text/text.ts";
import { facts, headline } from "../../reports/headline.ts";
import { testLines } from "../../reports/tests.ts";
import { type Html, markup, type Part } from "./html.ts";
import type { PageData } from "./section.ts";
import { sentence } from "./text.ts";

export function drawHeader(data: PageData): Html {
  const { state, report } = data;
  const lines = [...testLines(state, report), facts(state, report)];
  return markup`<header><dl class="origin">${drawOrigin(data)}</dl>
<h1>${sentence(state, headline(state, report))}</h1>
${lines.map((line) => markup`<p>${sentence(state, line)}</p>`)}
${report.notices.map((notice) => markup`<p class="dim notice">Note: ${sentence(state, notice)}</p>`)}</header>`;
}

/** The name of the repository's own folder, which is the same from each of its checkouts. */
export function repositoryName({ repo }: PageData): string {
  return printable(basename(repo.commonDir.replace(/\/\.[^/]+$|\.git$/, "")));
}

function drawOrigin(data: PageData): Html[] {
  const { header, createdAt, landing, result } = data.state;
  const started = new Date(createdAt);
  const date = started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  const landed = landing.made.at(-1)?.to;
  const entries: Record<string, Part> = {
    Repository: repositoryName(data),
    Branch: header.target && printable(header.target),
    "From commit": drawCommit(header.base),
    "Landed as": landed && drawCommit(landed),
    Result: result.commits.length > 0 && drawCommit(result.tip),
    Started: markup`<time datetime="${started.toISOString()}">${date}</time>`,
  };
  return Object.entries(entries).flatMap(([name, value]) =>
    value ? markup`<div><dt>${name}</dt> <dd>${value}</dd></div>` : [],
  );
}

export function drawCommit(commit: string): Html {
  return markup`<code title="${commit}">${commit.slice(0, 7)}</code>`;
}

// Words an agent's prompt, and what the user is told of the failures that are left.

import type { Failure } from "pleach";
import { type History, type Try, workToGoOnFrom } from "./history.ts";

/** A prompt lists failures until it has this many characters of them. */
const FAILURES_CHARACTERS = 30_000;
const LESSON_CHARACTERS = 3000;
const MOST_LESSONS = 3;
/** The summary names this many failures, and for each this many of its latest tries. */
const MOST_NAMED = 20;
const MOST_TRIES_NAMED = 3;

const HOW_TO_WORK = [
  "Fix the cause, which may be in another file. Other agents are at work too, so change only what these failures call for. Their work may have moved some lines, or fixed some of this already.",
  "If you can fix only a part, keep that part and end as done, so that it is merged. Say what is left and what you found out about it, since the next agent will read that. End as blocked only if you can fix none of it.",
].join("\n\n");

/** The first line becomes the task's title. `earlier` are the last tries at any of these failures. */
export function promptFor(failures: readonly Failure[], earlier: readonly Try[], wishes: readonly string[]): string {
  const isWholeCheck = failures[0]?.kind === "output";
  const introduction = isWholeCheck
    ? "This is how the check ends:"
    : "The project's check has reported these failures.";
  return [
    isWholeCheck ? "Make the check pass" : titleFor(failures),
    introduction,
    listFailures(failures),
    HOW_TO_WORK,
    ...earlier.slice(-MOST_LESSONS).map((one) => lessonOf(one, workToGoOnFrom(earlier))),
    ...wishes.map((wish) => `The user adds: ${wish}`),
  ].join("\n\n");
}

export function describeLeft(left: readonly Failure[], history: History, whyStop: string): string {
  const named = left
    .slice(0, MOST_NAMED)
    .map((failure) => ({ name: nameOf(failure), tries: history.triesAt(failure) }));
  const byTries = Map.groupBy(named, ({ tries }) => describeTries(tries));
  const lines = [...byTries].flatMap(([tried, alike]) => [...alike.map(({ name }) => `  ${name}`), `    ${tried}`]);
  if (left.length > MOST_NAMED) lines.push(`  and ${left.length - MOST_NAMED} more`);
  const howMany = left.length === 1 ? "1 failure is" : `${left.length} failures are`;
  return [`${howMany} left, and ${whyStop}:`, ...lines].join("\n");
}

function titleFor(failures: readonly Failure[]): string {
  const [first, ...others] = new Set(failures.map(({ file }) => file));
  const noun = failures.every(({ kind }) => kind === "test") ? "failing test" : "error";
  return `Fix ${count(failures.length, noun)} in ${first}${others.length > 0 ? ` and ${count(others.length, "other file")}` : ""}`;
}

function listFailures(failures: readonly Failure[]): string {
  const blocks: string[] = [];
  let length = 0;
  for (const { id, kind, file, message } of failures) {
    if (length > FAILURES_CHARACTERS) break;
    const isOfTests = kind === "test" || kind === "suite";
    // A tool that ran in a package's folder has printed the path from there.
    const heading = isOfTests ? id : !message.includes(file ?? "") && file;
    const block = indent(heading ? `${heading}\n${indent(message)}` : message);
    blocks.push(block);
    length += block.length;
  }
  const unlisted = failures.length - blocks.length;
  if (unlisted > 0) blocks.push(`There are ${unlisted} more like these, which the check will show you.`);
  return blocks.join("\n\n");
}

function lessonOf(earlier: Try, startsFrom: Try | undefined): string {
  const { state, error, summary, branch } = earlier.task;
  const work =
    (state === "merged" && !earlier.wasTakenBack) || earlier === startsFrom
      ? "Its change is in your files, and was not enough. Undo any part of it that is of no use."
      : branch
        ? `Its change is not in your files, and is on the branch ${branch}.`
        : "It changed nothing.";
  const said = [summary, error].filter(Boolean).join("\n\n").slice(-LESSON_CHARACTERS);
  const report = said ? ` This is what it found, which may be wrong:\n\n${indent(said)}` : "";
  return `Another agent has tried this before you. ${work}${report}`;
}

function describeTries(tries: readonly Try[]): string {
  const latest = tries.slice(-MOST_TRIES_NAMED).map((one) => `${one.task.id} ${fateOf(one)}`);
  return tries.length > 0
    ? `Tried ${tries.length === 1 ? "once" : `${tries.length} times`}: ${latest.join("; ")}`
    : "Not tried yet";
}

function fateOf({ task: { state, error }, wasTakenBack }: Try): string {
  if (wasTakenBack) return "had no effect, and was taken back";
  if (state === "merged") return "made a change that was not enough";
  if (state === "done") return "changed nothing";
  return error ? `ended, because ${shorten(error)}` : `is ${state}`;
}

/** A whole output has no name, so its last line stands for it. */
function nameOf({ id, kind, message }: Failure): string {
  return shorten(kind === "output" ? message.slice(message.lastIndexOf("\n") + 1) : id);
}

function shorten(text: string): string {
  const [line = ""] = text.trim().split("\n", 1);
  return line.length > 160 ? `${line.slice(0, 159).toWellFormed()}…` : line;
}

/** Text from a program or an agent is set apart from the instructions around it. */
function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "    ");
}

function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

// The title and the Markdown that `onReady` gets, as for a pull request. They name no path of this machine.
import { clip, count, indent, oneLine, printable, some } from "../../../system/text.ts";
import { askedOf, hasAgent, titleOf } from "../core/spec.ts";
import type { CheckedBranch, RunState } from "../core/state.ts";
import { outcomeOf, type Task } from "../core/task.ts";
import { filesOf } from "../reports/report.ts";

/** GitHub takes 65,536. */
const BODY_CHARACTERS = 60_000;

export function describeBranch(state: RunState, branch: CheckedBranch): { title: string; body: string } {
  const tasks = branch.task ? [branch.task] : state.result.commits.map(({ task }) => task);
  const [first = "", ...more] = tasks.map(({ spec, message }) => message?.split("\n", 1)[0] ?? titleOf(spec));
  const missing = branch.task ? [] : [...state.tasks.values()].filter((task) => outcomeOf(task) !== "succeeded");
  const { check } = state.settings;
  const parts = [
    `Made by pleach in run ${state.header.id}. ${check ? `This passed:\n\n${verbatim(check)}` : "The run has no check."}`,
    missing.length > 0 &&
      `Left out: ${some(
        missing.map((task) => `${task.spec.id} (${task.phase.is})`),
        20,
      )}.`,
    ...tasks.map((task) => describeTask(task, Math.max(300, BODY_CHARACTERS / 3 / tasks.length))),
  ];
  return {
    title: more.length > 0 ? `${first}, and ${count(more.length, "more task")}` : first,
    body: `${clip(parts.filter(Boolean).join("\n\n"), BODY_CHARACTERS)}\n`,
  };
}

function describeTask(task: Task, room: number): string {
  const { spec, summary } = task;
  const quote = (heading: string, text: string | null): string[] =>
    text ? [`${heading}:\n\n${verbatim(clip(text, room))}`] : [];
  return [
    `## ${spec.id}`,
    ...quote("The task", spec.kind === "branch" ? spec.name : askedOf(spec)),
    ...quote(
      "Files",
      some(
        filesOf(task).map((path) => oneLine(path, 200)),
        30,
      ),
    ),
    ...quote("Its own check, which it passed", spec.check ?? null),
    ...quote("The agent's own account", hasAgent(spec) ? summary : null),
  ].join("\n\n");
}

/** As a code block, in which no text mentions a person or draws markup. */
function verbatim(text: string): string {
  return indent(printable(text).trim(), "    ");
}

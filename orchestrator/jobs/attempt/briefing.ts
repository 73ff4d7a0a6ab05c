// Words what pleach tells an agent about its task: the system prompt, the first message, and a few fixed messages.

import { contextFileIn } from "../../../agent/pi/context-files.ts";
import { foldersOf } from "../../../system/files/file-names.ts";
import { clip, oneLine, some } from "../../../system/text/text.ts";
import { recentSubjects } from "../../../worktrees/git/history.ts";
import type { Repository } from "../../../worktrees/git/repository.ts";
import { untriedGates } from "../../core/model/guess.ts";
import { isReadOnly, protectionOf, type TaskSpec, titleOf } from "../../core/model/spec.ts";
import { fixesCheck, findTask, type RunState } from "../../core/model/state.ts";
import type { Task } from "../../core/model/task.ts";
import { nameTests } from "../../core/tasks/failing-tests.ts";
import type { Run } from "../../workspace/site.ts";

/** The most files or commits that one list in a message names. */
export const MOST_LISTED = 30;
const REPORTS_CHARACTERS = 32_000;
const EXAMPLE_SUBJECTS = 8;

export const GO_ON =
  "You were interrupted. Your files are as you left them, but nothing that you had started is still running. Go on with the task, and finish it.";

export const WARNING = "A warning from pleach, not from the user:";

export const REWOUND =
  "Your files are as they were at this point in the conversation, and nothing that you had started is still running. Go on from here.";

const WITH_A_PERSON =
  "A person is talking to you, and may edit your files too. Ask them in your reply when you need to. They say when the work is done, and only then is it merged.";

const HOW_TO_REPORT =
  "Your last message is your report. Keep it short: what you did and why, key decisions, and what whoever goes on must know. End it with a line of its own, either `Outcome: done` or `Outcome: blocked`. Done means that the whole task is finished. If you cannot finish, or need an answer, say so in that message and end with blocked: your work is kept, nothing is merged, and an answer lets you go on. Giving up honestly is a good result, and better than weakening a test or the check.";

/** The examples are read once for each base commit, so that the agents of one run get the same system prompt. */
const exampleSubjects = new Map<string, Promise<string[]>>();

/** The text that is added to the agent's system prompt. */
export async function briefing({ repo, state }: Run, { spec, drivenByUser }: Task): Promise<string> {
  const { settings, header } = state;
  const known = fixesCheck(state) ? [] : state.checks.tests.announced;
  const writes = !isReadOnly(spec, settings);
  const commits = writes && state.route.to !== "working files";
  const groundRules = [
    "You are one of several agents working side by side, each on its own task. The working directory is your own copy of the project: stay in it.",
    ...(writes ? rulesForWriting(spec, state) : []),
    !drivenByUser && "Decide small things for yourself, and say what you chose.",
  ];
  const paragraphs = [
    groundRules.filter(Boolean).join(" "),
    writes && known.length > 0 && describeKnownFailures(known),
    ...aboutFolder(repo.root, spec.folder ?? header.folder),
    drivenByUser ? WITH_A_PERSON : HOW_TO_REPORT,
    spec.answer && "Where your task asks for a JSON answer, that answer counts as done.",
    ...(commits ? await aboutSubject(repo, header.base, { drivenByUser }) : []),
    spec.instructions,
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}

function rulesForWriting(spec: TaskSpec, state: RunState): string[] {
  const { settings, checks } = state;
  const { all, existing } = protectionOf(spec, settings);
  const { check, deferCheck } = settings;
  const rules = [
    "The files that you leave there are merged for you, so do not commit, push or switch branches unless the task says so.",
    "Keep notes and throwaway files in the folder $PLEACH_SCRATCH, which a shell can reach.",
  ];
  if (spec.check) rules.push(`\`${spec.check}\` must pass on your files.`);
  if (check && fixesCheck(state)) rules.push(rulesForFixing(check));
  else if (check && deferCheck)
    rules.push(`\`${check}\` must pass once every task is merged, and may well fail until then.`);
  else if (check)
    rules.push(`Your files are merged only if \`${check}\` passes afterwards, so run what you can of it first.`);
  const gates = untriedGates(checks).map(({ command }) => `\`${command}\``);
  if (gates.length > 0)
    rules.push(`These must pass as well, except any that fails without your change too: ${gates.join(", ")}.`);
  if (all.length > 0) rules.push(`Do not change these protected paths: ${all.join(", ")}.`);
  if (existing.length > 0)
    rules.push(`Add new files under these paths if you need to, but change none that exist: ${existing.join(", ")}.`);
  return [...rules, "If you need network ports, use the ten from $PLEACH_PORT up."];
}

function rulesForFixing(check: string): string {
  return `The project's check is \`${check}\`. It fails now, and will go on failing in ways that are not in your task: leave those to the others. Your task is done once its own failures have gone, so run what you can of the check to see that. No test that passes may come to fail. Fix the code itself: a change that skips a test, edits what a test expects, silences a message with a comment or loosens a setting is not merged unless a person accepts it.`;
}

/** Asks for a commit subject, with the repository's recent ones as examples. */
async function aboutSubject(
  repo: Repository,
  base: string,
  { drivenByUser }: { drivenByUser: boolean },
): Promise<string[]> {
  const request = drivenByUser
    ? "Once you have changed files, end each reply with a subject for the commit of all your work so far, as `Commit: SUBJECT`. The whole conversation becomes one commit, so name its main change, and not only your latest one."
    : "On the line before `Outcome: done`, give a subject for your commit, as `Commit: SUBJECT`.";
  const reading = exampleSubjects.get(base) ?? recentSubjects(repo, base, EXAMPLE_SUBJECTS).catch(() => []);
  exampleSubjects.set(base, reading);
  // The number of a pull request is left off, since the agent would make one up.
  const examples = (await reading).map((subject) => `- ${oneLine(subject.replace(/ \(#\d+\)$/, ""), 100)}`);
  if (examples.length === 0) return [request];
  return [request, `Word it as this repository's recent ones are:\n${examples.join("\n")}`];
}

/** An agent works at the root, where it would not find the context files of the folder that the user was in. */
function aboutFolder(checkout: string, folder: string | undefined): string[] {
  if (!folder) return [];
  const files = [...foldersOf(folder), folder].flatMap((path) => contextFileIn(checkout, path) ?? []);
  return [
    `The user is in the project's folder ${folder}/, so relative paths in what they ask start there. Your own working directory is the project's root.`,
    ...files.map(
      ({ path, content }) =>
        `<project_instructions path=${JSON.stringify(path)}>\n${content.trim()}\n</project_instructions>`,
    ),
  ];
}

/** The prompt as it was written, followed by the reports of the tasks in its `after` list. */
export function firstMessage(state: RunState, spec: TaskSpec): string {
  if (spec.kind === "branch")
    return `Your task is to get the branch ${spec.name} merged, keeping all that it set out to do.`;
  const prompt = spec.kind === "agent" ? spec.prompt : "";
  const reports = spec.after.flatMap((id) => {
    const { summary } = findTask(state, id);
    return summary ? { attributes: `task="${id}"`, text: summary } : [];
  });
  if (reports.length === 0) return prompt;
  const introduction = "The tasks before yours have finished, and their work is in your files. They reported:";
  return [prompt, introduction, quoteReports(reports)].join("\n\n");
}

/** Puts each of other tasks' reports in a `<report>` element. The reports share a limit on their length. */
export function quoteReports(reports: readonly { attributes: string; text: string }[]): string {
  const share = Math.max(200, REPORTS_CHARACTERS / reports.length);
  const elements = reports.map(({ attributes, text }) => `<report ${attributes}>\n${clip(text, share)}\n</report>`);
  return clip(elements.join("\n"), 2 * REPORTS_CHARACTERS);
}

/** For an agent that had started before the base was checked. Any other finds this in its system prompt. */
export function knownFailuresWarning(tests: readonly string[]): string {
  return `${WARNING} ${describeKnownFailures(tests)}`;
}

function describeKnownFailures(tests: readonly string[]): string {
  return `These tests failed before you began: ${nameTests(tests, MOST_LISTED)}. The project's check may pass without them, so leave them alone unless your task is about them. No other test may fail.`;
}

/** For a running agent whose files so far would conflict with those of the `other` task. */
export function overlapWarning(other: Task, files: readonly string[]): string {
  const where = other.phase.is === "merged" ? "which is merged already" : "which is under way beside yours";
  return `${WARNING} your change to ${some(files, MOST_LISTED)} would conflict with that of task ${other.spec.id} ("${titleOf(other.spec)}"), ${where}. If your task allows, keep your edits there small or put them elsewhere. Otherwise go on: whoever is merged later gets the conflict to resolve.`;
}

// What the kinds of run have in common: how their agents work, and how their check leaves evidence outside the run.
import { expect } from "vitest";
import { bash, lastResult } from "../script.ts";

/** The model's call of the command, or null once that has succeeded since the last message. A kill may have cut it short. */
export function untilItGoesWell(request, command) {
  const isDone = request.step > 0 && lastResult(request).includes("went well");
  return isDone ? null : bash(`${command} && echo went well`);
}

export const wasTold = ({ said }, pattern) => said.some((text) => pattern.test(text));

/** A check that runs the command on a commit's own files, and lists each tree that passes in `$HOME/passed`. */
export const checking = (command) =>
  `test -z "$(git status --porcelain)" && ${command} && git rev-parse HEAD^{tree} >> $HOME/passed`;

/**
 * main has moved only to trees that passed, the checkout has followed, and only unmerged work still has a branch. Returns
 * the commits that main has moved to, oldest first.
 */
export function expectCheckedLandings(project, tasks) {
  const positions = project.git("reflog", "--format=%H %T", "main").split("\n").reverse();
  const landings = positions.slice(1).map((line) => line.split(" "));
  for (const [, tree] of landings) expect(project.read("../home/passed")).toContain(tree);
  expect(project.git("status", "--porcelain")).toBe("");
  expect(project.git("branch", "--list", "--format=%(refname:short)", "pleach/*")).toBe(
    tasks.flatMap(({ state, branch }) => (state === "merged" ? [] : branch)).join("\n"),
  );
  return landings.map(([commit]) => commit);
}

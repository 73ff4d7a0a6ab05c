// Runs of `command` tasks, for stories that need no conversation.
import { join } from "node:path";
import { createGate } from "./gate.ts";

/** A plan with a task for each `id: command`. */
export const plan = (commands, settings = {}) => ({
  ...settings,
  tasks: Object.entries(commands).map(([id, command]) => ({ id, command })),
});

/** Runs one task, `work`, and lets the user act while it is under way. */
export async function runWhile(project, command, act, settings = {}) {
  const gate = await createGate();
  const running = project.run(plan({ work: `${gate.command}; ${command}` }, settings));
  const ended = running.then((report) => Promise.reject(new Error(`the task never started:\n${report.stderr}`)));
  await Promise.race([gate.reached(), ended]);
  await act();
  gate.open();
  return running;
}

export const branches = (project) => project.git("branch", "--format=%(refname:short)").split("\n");

export const tracked = (project, revision = "main") =>
  project.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0").slice(0, -1);

/** Adds the submodule `lib`, whose origin has a newer commit than the one that is recorded. */
export function addSubmodule(project) {
  project.sh(`
    git config --global protocol.file.allow always
    git init -q -b main ../lib && echo one > ../lib/lib.txt && git -C ../lib add . && git -C ../lib commit -qm one
    git submodule -q add "$PWD/../lib" lib && git commit -qm "Add lib"
    echo two > ../lib/lib.txt && git -C ../lib commit -qam two`);
}

/** The user's refs, config, hooks and stash, without pleach's own refs. */
export const gitState = (project) =>
  project.sh("git for-each-ref | grep -v /pleach/; cat .git/config; ls -l .git/hooks | tail -n +2; git stash list");

/** Options for `project.pleach` that have its supervisor killed. See crash-hook.js. */
export const crashing = (variables) => ({
  env: { NODE_OPTIONS: `--import ${join(import.meta.dirname, "crash-hook.js")}`, ...variables },
});

// Runs a command as a check does, in a scratch project whose path has a space, and gives what its runners reported.
import { join } from "node:path";
import { watchTests } from "../../orchestrator/test-results/watch.ts";
import { newMark } from "../../system/process/marks.ts";
import { runShell } from "../../system/process/shell.ts";
import { createProject } from "./project.ts";

/** `check(command, mayLeaveOut)` gives `green`, `output`, the results, and each id's outcome in `outcomes`. */
export function watchedProject(files, env = {}) {
  const project = createProject(null, { name: "my repo" });
  project.write(files);
  Object.assign(project.env, env);

  async function run(command, commandEnv) {
    const { status, how, output } = await runShell({
      command,
      cwd: project.root,
      env: commandEnv,
      mark: newMark(),
      log: join(project.scratch, "check.log"),
      signal: new AbortController().signal,
    });
    return { green: status === "ok", how, output };
  }

  async function check(command, mayLeaveOut = [], { clean = false } = {}) {
    const watch = watchTests({ command, root: project.root, env: project.env, mayLeaveOut, clean });
    const ending = await run(command, watch.env);
    const results = await watch.read();
    const outcomes = results && Object.fromEntries(results.tests.map(({ id, outcome }) => [id, outcome]));
    const test = (id) => results.tests.find((one) => one.id === id);
    return { ...ending, ...results, outcomes, test };
  }

  return { project, check, unwatched: (command) => run(command, project.env) };
}

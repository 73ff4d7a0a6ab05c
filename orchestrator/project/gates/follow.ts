// Follows a command through the project's scripts, down to the programs that it runs in the end.

import { withoutLaunchers } from "../ci/launchers.ts";
import { isSevere, obstacleOf, obstacleOfUnknown, REWRITES, TOO_LONG, UNREAD } from "../ci/obstacles.ts";
import { asksForVersionOrHelp, type Call, callsIn, lineOf, type Place } from "../ci/shell.ts";
import type { Project } from "../files/project.ts";
import type { Run } from "../kinds/kind.ts";
import { KINDS } from "../kinds/table.ts";
import { obstacleOfName } from "../scripts/names.ts";
import { everyRun } from "../scripts/runs.ts";
import { checkingForm } from "../tools/local-form.ts";

/** Scripts can call each other without end. A script that goes past these limits is not taken. */
const MAX_DEPTH = 12;
const MAX_CALLS = 5000;
/** A task that could not be followed may do anything. In a generated Makefile, only the targets for a release are doubted. */
const RUNS_A_TASK = /^(just|task|mise run|deno task)( |$)|^g?make (.* )?(deploy|publish|release|upload)\b/;

export function followCommand(project: Project, text: string, place: Place): Run[] {
  let calls = 0;
  const visit = (written: Call, open: readonly string[]): Run => {
    const call = withoutLaunchers(written);
    const line = lineOf(call);
    const id = `${call.folder}\0${call.words.join(" ")}`;
    const callsItself = open.includes(id);
    if (callsItself) return { call, inner: [], obstacle: undefined };
    if (++calls > MAX_CALLS || open.length > MAX_DEPTH) return { call, inner: [], obstacle: TOO_LONG };
    if (asksForVersionOrHelp(call)) return { call, inner: [], obstacle: undefined };

    const visitInner = (one: Call): Run => visit(one, [...open, id]);
    for (const kind of KINDS) {
      const script = kind.scriptOf?.(call, project, visitInner);
      if (!script) continue;
      const inner = script.calls.map(visitInner);
      const possible = everyRun((script.mayCall ?? []).map(visitInner)).map((run) => run.obstacle);
      // A program may have many uses, so only the worst that it could start counts against it.
      const obstacle = script.obstacle ?? obstacleOfName(script.name) ?? obstacleOf(call) ?? possible.find(isSevere);
      return { call, kind, script, inner, obstacle };
    }
    for (const kind of KINDS) {
      const tool = kind.tools.find(({ pattern }) => pattern.test(line));
      if (!tool) continue;
      const rewrites = checkingForm(tool, line) !== line;
      return { call, kind, tool, inner: [], obstacle: tool.obstacle ?? (rewrites ? REWRITES : obstacleOf(call)) };
    }
    return { call, inner: [], obstacle: obstacleOfUnknown(call) ?? (RUNS_A_TASK.test(line) ? UNREAD : undefined) };
  };
  return callsIn(text, place).map((call) => visit(call, []));
}

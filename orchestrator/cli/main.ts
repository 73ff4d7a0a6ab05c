// The entry point of the `pleach` command. Wrong usage exits 2, and any other error exits 1.

import { type Command, CommanderError } from "commander";
import { toProblem } from "../../system/text/error.ts";
import { watchAllGits } from "../../worktrees/git/long-gits.ts";
import { say, sayProblem } from "../ui/print.ts";
import { buildProgram } from "./program.ts";

// A closed pipe, as after `| head`, or a closed terminal is not an error. A run goes on without this process.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
});
process.stderr.on("error", () => {});
watchAllGits({ onLong: (text) => say(`note: ${text}`) });

try {
  const program = buildProgram();
  await program.parseAsync(withCommand(program, process.argv.slice(2)), { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    const problem = toProblem(error);
    sayProblem(problem);
    process.exitCode = problem.kind === "usage" ? 2 : 1;
  }
}

/** `pleach` without a command is `pleach ls`. */
function withCommand(program: Command, args: string[]): string[] {
  const { operands, unknown } = program.parseOptions(args);
  const isBare = operands.length === 0 && unknown.every((flag) => flag === "--all" || flag === "--json");
  return isBare ? ["ls", "--or-help", ...args] : args;
}

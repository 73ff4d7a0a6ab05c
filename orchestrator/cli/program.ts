// The table of commands and their flags. Each command's code is loaded only when it runs, which keeps `status` quick.

import { Command, Option } from "commander";
import { packageVersion } from "../../system/files/places.ts";
import { usageError } from "../../system/text/error.ts";
import { oneLine, printable } from "../../system/text/text.ts";
import { keysWith } from "../settings/table.ts";
import { EXAMPLES } from "../ui/examples.ts";
import { addSettingFlags, collect } from "./flags.ts";

/** Loads a command's module. Its default export gets the arguments, then the options, and may return an exit status. */
type Loader = () => Promise<{ default(...args: unknown[]): Promise<number | void> }>;

/** Adds a command. `json` is the help for its `--json` flag, or false if it has none. An empty summary hides it. */
type AddCommand = (usage: string, summary: string, load: Loader, options?: { json: string | false }) => Command;

const DETACH = ["--detach", "return once it has started"] as const;
const PLAN = ["-f, --file <plan>", "tasks from a YAML or JSON plan; - reads stdin"] as const;
const NO_JSON = { json: false } as const;

export function buildProgram(): Command {
  const program = new Command("pleach")
    .description("Run coding agents in parallel worktrees, and land only the work that passes your check.")
    .version(packageVersion())
    .option("-C <dir>", "run as if started in this folder")
    .exitOverride()
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (shown) => `${shown.name()} ${shown.usage().replace("[options]", "").trim()}`,
    })
    .configureOutput({ outputError: (text, write) => write(explainMisuse(text)) })
    .addHelpText(
      "after",
      `\n\`pleach\` alone lists what is open. A run defaults to the live one, or else the latest.\nA task is an id, or RUN/id.\nIn a task's folder, commands mean that task.\n\nTo begin:\n  pleach demo\n  pleach init\n  ${EXAMPLES["run"]?.[0]}`,
    )
    .hook("preAction", () => changeFolder(program.opts<{ C?: string }>().C));

  const command: AddCommand = (usage, summary, load, { json } = { json: "print JSON" }) => {
    const added = program.command(usage, { hidden: summary === "" }).description(summary);
    added.addHelpText("after", ["\nExamples:", ...(EXAMPLES[added.name()] ?? [])].join("\n  "));
    if (json) added.option("--json", json);
    return added.action(async (...args: unknown[]) => {
      const { default: carryOut } = await load();
      process.exitCode = (await carryOut(...args)) ?? 0;
    });
  };

  const groups = {
    "Start work:": addStartCommands,
    "Look:": addLookCommands,
    "Steer:": addSteerCommands,
    "Land:": addLandCommands,
    "Set up:": addSetUpCommands,
  };
  for (const [heading, addCommands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    addCommands(command);
  }
  return program.helpCommand("help [command]", "show a command's flags and examples");
}

function addStartCommands(command: AddCommand): void {
  const loadRun = withSupervisorLoading(() => import("./run.ts"));
  const run = command("run [prompt...]", "start a run, with a task for each prompt", loadRun)
    .option(...PLAN)
    .option(...DETACH)
    .option("-r, --recipe <recipe|file>", "let a recipe decide on the tasks: see `pleach recipes`")
    .option("-o, --option <key=value>", "an option of the recipe's (repeatable)", collect)
    .option("--parent <session-file>", "add the summary to this Pi session")
    .option("--fork", "start the agents from the parent's conversation");
  addSettingFlags(run);

  const open = command("new [name] [prompt]", "open an agent to talk to, in a tmux pane", () => import("./new.ts"));
  open.option("--detach", "stay here");
  addSettingFlags(open, { except: ["tmux", "cluster", "remote", "deferCheck"] });

  command("add [prompt...]", "add tasks to a run, live or ended", () => import("./add.ts"))
    .option(...PLAN)
    .option("--run <run>", "the run to add them to")
    .option("--model <model>", "their model, in place of the run's")
    .option("--role <name>", "their role: see `pleach recipes`")
    .option("--reviewer <model>", "a model that must approve their work, in place of the run's")
    .option("--after <task>", "start them once this task is merged (repeatable)", collect);

  const loadMerge: Loader = () => import("./merge.ts");
  const merge = command("merge <branch|worktree...>", "put existing work through the merge queue", loadMerge)
    .option("--squash", "one plain commit for each, and no merge commits")
    .option("--resolve", "have an agent repair what does not merge or pass")
    .option("--dry-run", "only show what conflicts with what")
    .option(...DETACH);
  addSettingFlags(merge, { except: keysWith("runOnly") });
}

function addLookCommands(command: AddCommand): void {
  command("ls", "list the open tasks, with those that need you first", () => import("./ls.ts"))
    .option("--all", "of all repositories")
    .addOption(new Option("--or-help").hideHelp());
  command("status [run]", "print the state of a run", () => import("./status.ts")).option("--all", "list all runs");
  command("watch [run]", "follow a run on a dashboard", () => import("./watch.ts"), {
    json: "stream events as JSON lines",
  })
    .option("--all", "the open tasks of all repositories")
    .addOption(new Option("--until-end").hideHelp());
  command("wait [run]", "wait for the end of a run, and print its summary", () => import("./wait.ts"));
  command("logs [task]", "print a task's conversation or output", () => import("./logs.ts"), {
    json: "print JSON lines, with tool results in full",
  }).option("-f, --follow", "go on until the task ends");
  command("diff [task|run]", "print the changes of a task, or of a whole run", () => import("./diff.ts")).option(
    "--stat",
    "only count the lines in each file",
  );
  command("path [task]", "print a folder with a task's files, to read or edit", () => import("./path.ts"));
  command(
    "report [run]",
    "print a run as Markdown, for a pull request or a CI summary",
    () => import("./report.ts"),
    NO_JSON,
  ).option("--html", "one page, with a timeline, the diffs and the output of red checks");
  command("why <file[:line]>", "find the task and conversation behind a line", () => import("./why.ts"));
}

function addSteerCommands(command: AddCommand): void {
  command("send <task> [message]", "steer or answer an agent", () => import("./send.ts"))
    .option("--follow-up", "deliver it after the current work")
    .option("--all", "to every agent: pleach send --all MESSAGE");
  command("sync [task]", "bring your newest commits under a task's work", () => import("./sync.ts"));
  command("attach [task|run]", "go to a task's pane, or open its session in Pi", () => import("./attach.ts"), NO_JSON);
  command("stop [run|task]", "stop, and save the work so far", () => import("./stop.ts"));

  const resume = command("resume [run]", "go on after a stop, a limit or a crash", () => import("./resume.ts"));
  resume.option(...DETACH);
  addSettingFlags(resume, { except: keysWith("fixed") });

  command("retry [task] [message]", "give an ended task another go", () => import("./retry.ts"))
    .option("--from-turn <n>", "go back to the files and conversation at the end of this turn")
    .option("--failed", "all that failed or were stopped: pleach retry --failed [RUN] [MESSAGE]")
    .option(...DETACH);
}

function addLandCommands(command: AddCommand): void {
  command("done [task...]", "send tasks' files through the merge queue", () => import("./done.ts"));
  for (const [name, summary] of [
    ["accept", "let held work in, or overrule its reviewer"],
    ["reject", "give up any open task, and keep its branch"],
  ] as const) {
    const load: Loader = async () => ({ default: (await import("./decide.ts"))[name] });
    command(`${name} [task...]`, summary, load).option("--all", `all that are held: pleach ${name} --all [RUN]`);
  }
  command("land [run]", "land the work that is ready", () => import("./land.ts"));
  command("undo [run|task]", "take back a run's last landing, or one task", () => import("./undo.ts"));
}

function addSetUpCommands(command: AddCommand): void {
  command("init", "find the project's check, try it, write pleach.yaml", () => import("./init.ts"))
    .option("--force", "replace an existing one")
    .option("--dry-run", "only print the proposal, and run nothing")
    .option("--agent [name]", "have an agent read the project and propose the commands")
    .option("--model <model>", "the model of that agent");
  command("doctor", "examine the set-up, and name what to fix", () => import("./doctor.ts"));
  command("clean", "free disk: idle worktrees, merged branches, old runs", () => import("./clean.ts"))
    .option("--dry-run", "only show what would go")
    .option("--older-than <time>", "the age at which a run is old", "30d")
    .option("--force", "also remove unmerged work, with its run");
  command("recipes", "list recipes and roles, with their options", () => import("./recipes.ts"));
  command("schema", "print the JSON Schema of plans, for editors", () => import("./schema.ts"), NO_JSON);
  command("completion <shell>", "print Tab completion for bash, zsh or fish", () => import("./completion.ts"), NO_JSON);
  command("complete [word...]", "", () => import("./complete.ts"), NO_JSON);
  command("mcp", "serve pleach's tools to another agent, over stdio", () => import("./mcp.ts"), NO_JSON);
  command("worker <url>", "take tasks from a cluster's Redis or Valkey server", () => import("./worker.ts"), NO_JSON)
    .option("-j, --jobs <n>", "tasks at work at once (default: 4)")
    .option("--name <name>", "what runs call this worker (default: the host's name)")
    .option("--sandbox", "confine every task with bubblewrap, whatever its run says")
    .option("--sandbox-write <path>", "let the sandbox write here too (repeatable)", collect)
    .option("--sandbox-hide <path>", "hide this from the sandbox too (repeatable)", collect);
  command("demo", "see a whole run, with no key and no network", () => import("./demo.ts")).option(
    "--tmux",
    "run the agents in tmux panes",
  );
}

/** Starts a supervisor's process before the command's own code is loaded, so that the two load in parallel. */
function withSupervisorLoading(load: Loader): Loader {
  return async () => {
    const { withHeadStart } = await import("../client/supervisor-process.ts");
    return { default: (...args) => withHeadStart(async () => (await load()).default(...args)) };
  };
}

/** Rewrites an error of commander's, which may quote a whole prompt. Its last line, if any, suggests a spelling. */
function explainMisuse(text: string): string {
  const [first = "", ...rest] = printable(text).trimEnd().split("\n");
  const lines = [oneLine(first, 200), ...rest.slice(-1)];
  const tookPromptForFlag = /^error: unknown option '[^']*\s/.test(text);
  if (tookPromptForFlag)
    lines.push('  Text that starts with "-" goes after "--", as in: pleach run -- "--verbose is broken"');
  lines.push("  To see the commands and flags: pleach help [COMMAND]");
  return `${lines.join("\n")}\n`;
}

function changeFolder(folder: string | undefined): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw usageError(`-C ${folder}: there is no such folder`, "Give the folder of a git checkout.");
  }
}

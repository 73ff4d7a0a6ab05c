// The table of commands and their flags. Each command's code is loaded only when it runs, which keeps `status` quick.

import { Command, Option } from "commander";
import { packageVersion } from "../../system/files/places.ts";
import { usageError } from "../../system/text/error.ts";
import { oneLine, printable } from "../../system/text/text.ts";
import { keysWith, SETTINGS } from "../settings/table.ts";
import { EXAMPLES } from "../ui/examples.ts";
import { addSettingFlags, collect } from "./flags.ts";

/** Loads a command's module. Its default export gets the arguments, then the options, and may return an exit status. */
type Loader = () => Promise<{ default(...args: unknown[]): Promise<number | void> }>;

/** Adds a command. `json` is the help for its `--json` flag, or false if it has none. An empty summary hides it. */
type AddCommand = (usage: string, summary: string, load: Loader, options?: { json: string | false }) => Command;

const DETACH = ["--detach", "start the work in the background, and return"] as const;
const PLAN = ["-f, --file <plan>", "read the tasks from a YAML or JSON plan, or from stdin if the file is -"] as const;
const NO_JSON = { json: false } as const;
const FOOTER = `
A run is a batch of tasks, and a task is one agent's job. The check is a command
such as \`npm test\`. Work lands when it reaches your branch.

If you name no run, pleach takes the one that is running, or else the latest.
Name a task by its id, such as t1, or as RUN/id. Inside a task's folder you can
leave the name out. \`pleach\` alone lists the open tasks.

To begin:
  pleach demo
  pleach init
  ${EXAMPLES["run"]?.[0]}`;

export function buildProgram(): Command {
  const program = new Command("pleach")
    .description("Run coding agents in parallel worktrees, and land only the work that passes your check.")
    .version(packageVersion(), "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .option("-C <dir>", "run as if started in this folder")
    .exitOverride()
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (shown) => `${shown.name()} ${shown.usage().replace("[options]", "").trim()}`,
    })
    .configureOutput({ outputError: (text, write) => write(explainMisuse(text)) })
    .addHelpText("after", FOOTER)
    .hook("preAction", () => changeFolder(program.opts<{ C?: string }>().C));

  const command: AddCommand = (usage, summary, load, { json } = { json: "print JSON" }) => {
    const added = program.command(usage, { hidden: summary === "" }).summary(summary);
    added.description(`${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`);
    added.addHelpText("after", ["\nExamples:", ...(EXAMPLES[added.name()] ?? [])].join("\n  "));
    if (json) added.option("--json", json);
    return added.action(async (...args: unknown[]) => {
      const { default: carryOut } = await load();
      process.exitCode = (await carryOut(...args)) ?? 0;
    });
  };

  const groups = {
    "Everyday commands:": addEverydayCommands,
    "Work beside an agent:": addConversationCommands,
    "Decide what lands:": addLandingCommands,
    "Look closer:": addInspectionCommands,
    "Set up and maintain:": addSetUpCommands,
  };
  for (const [heading, addCommands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    addCommands(command);
  }
  return program.helpCommand("help [command]", "show a command's flags and examples");
}

function addEverydayCommands(command: AddCommand): void {
  const loadRun = withSupervisorLoading(() => import("./run.ts"));
  const run = command("run [prompt...]", "start a run, with one agent for each prompt", loadRun)
    .description(
      "Start a run, with one agent for each prompt. Work that passes the check lands on your branch. The run goes on if you close the terminal.",
    )
    .option(...PLAN)
    .option(...DETACH)
    .option(
      "-r, --recipe <recipe|file>",
      "let a recipe, such as fix or best-of, create the tasks; `pleach recipes` lists them",
    )
    .option("-o, --option <key=value>", "set an option of the recipe (repeatable)", collect);
  addSettingFlags(run);
  run
    .optionsGroup("A parent Pi session:")
    .option("--parent <session-file>", "add the run's summary to this Pi session")
    .option("--fork", "start each agent from a copy of that session's conversation");

  command("add [prompt...]", "add tasks to a run, even one that has ended", () => import("./add.ts"))
    .option(...PLAN)
    .option("--run <run>", "add the tasks to this run")
    .option("--model <model>", "use this model instead of the run's")
    .option("--role <name>", "give the agents this role; `pleach recipes` lists them")
    .option("--reviewer <model>", "have this model approve the new tasks, instead of the run's reviewer")
    .option("--after <task>", "start only after this task is merged (repeatable)", collect);

  command("ls", "list the open tasks, and what they need from you", () => import("./ls.ts"))
    .option("--all", "list the open tasks of all repositories")
    .addOption(new Option("--or-help").hideHelp());
  command("watch [run]", "follow a run on a dashboard", () => import("./watch.ts"), {
    json: "print the run's events as JSON lines",
  })
    .option("--all", "show the open tasks of all repositories")
    .addOption(new Option("--until-end").hideHelp());
  command("diff [task|run]", "print the changes of a task, or of a whole run", () => import("./diff.ts")).option(
    "--stat",
    "only count the changed lines in each file",
  );
  command("send <task> [message]", "send an agent a message, or answer its question", () => import("./send.ts"))
    .option("--follow-up", "wait until the agent has finished its current work")
    .option("--all", "send it to every agent: pleach send --all MESSAGE");
  command("stop [run|task]", "stop a run or a task, and save the work so far", () => import("./stop.ts"));

  const resume = command(
    "resume [run]",
    "continue a run after a stop, a limit or a crash",
    () => import("./resume.ts"),
  );
  resume
    .description(
      "Continue a run after a stop, a limit or a crash. The run keeps its settings, except for those that you give here.",
    )
    .option(...DETACH);
  addSettingFlags(resume, { except: keysWith("fixed") });

  command("retry [task] [message]", "have a task that has ended try again", () => import("./retry.ts"))
    .option("--from-turn <n>", "first put its files and conversation back as they were after this turn")
    .option("--failed", "retry every task that failed or was stopped: pleach retry --failed [RUN] [MESSAGE]")
    .option(...DETACH);
}

function addConversationCommands(command: AddCommand): void {
  const open = command("new [name] [prompt]", "open an agent to talk to, in a tmux pane", () => import("./new.ts"));
  open.option("--detach", "do not switch to the new pane");
  addSettingFlags(open, { except: ["tmux", "cluster", "remote", "deferCheck"] });

  command("attach [task|run]", "go to a task's pane, or open its session in Pi", () => import("./attach.ts"), NO_JSON);
  command("sync [task]", "update a task with your branch's newest commits", () => import("./sync.ts"));
  command("done [task...]", "submit a task's files to be checked and merged", () => import("./done.ts"));
}

function addLandingCommands(command: AddCommand): void {
  const loadDecision =
    (name: "accept" | "reject"): Loader =>
    async () => ({ default: (await import("./decide.ts"))[name] });
  command("accept [task...]", "approve a task that is held for your decision", loadDecision("accept"))
    .description(
      "Approve a task that is held for your decision, or that its reviewer did not approve. Its work must still pass the check.",
    )
    .option("--all", "accept every held task: pleach accept --all [RUN]");
  command("reject [task...]", "drop a task, but keep its work on a branch", loadDecision("reject")).option(
    "--all",
    "reject every held task: pleach reject --all [RUN]",
  );
  command("land [run]", "put a run's checked work on your branch now", () => import("./land.ts"));
  command("undo [run|task]", "take back what a run last landed, or one task", () => import("./undo.ts"));

  const loadMerge: Loader = () => import("./merge.ts");
  const merge = command("merge <branch|worktree...>", "check and land branches that you already have", loadMerge)
    .option("--squash", "land each branch as one commit, with no merge commit")
    .option("--resolve", "have an agent fix conflicts and failed checks")
    .option("--dry-run", "only show which branches conflict")
    .option(...DETACH);
  addSettingFlags(merge, { except: keysWith("runOnly") });
}

function addInspectionCommands(command: AddCommand): void {
  command("status [run]", "print the state of a run", () => import("./status.ts")).option("--all", "list all runs");
  command("wait [run]", "wait until a run ends, and print its summary", () => import("./wait.ts"));
  command("logs [task]", "print a task's conversation or output", () => import("./logs.ts"), {
    json: "print JSON lines, with tool results in full",
  }).option("-f, --follow", "keep printing until the task ends");
  command("path [task]", "print the path of a folder with a task's files", () => import("./path.ts"));
  command("report [run]", "print a report of a run, in Markdown or HTML", () => import("./report.ts"), NO_JSON).option(
    "--html",
    "print one HTML page, with a timeline, the diffs and the output of failed checks",
  );
  command("why <file[:line]>", "find the task and conversation that wrote a line", () => import("./why.ts"));
}

function addSetUpCommands(command: AddCommand): void {
  command("demo", "watch a sample run, with no API key or network", () => import("./demo.ts")).option(
    "--tmux",
    "run the agents in tmux panes",
  );
  command("init", "find the project's check, and write pleach.yaml", () => import("./init.ts"))
    .description("Find the commands that set up and check this project, try them, and write them to pleach.yaml.")
    .option("--force", "replace an existing pleach.yaml")
    .option("--dry-run", "only print the commands, and run nothing")
    .option("--agent [name]", "have an agent read the project and propose the commands")
    .option("--model <model>", "the model for that agent");
  command("doctor", "test your installation, and say what to fix", () => import("./doctor.ts"));
  command("clean", "remove idle worktrees, merged branches, old runs", () => import("./clean.ts"))
    .option("--dry-run", "only show what would be removed")
    .option("--older-than <time>", "remove runs that have been idle for this long", "30d")
    .option("--force", "also remove work that never landed, and its run");
  command("recipes", "list the recipes and roles, with their options", () => import("./recipes.ts"));
  command("completion <shell>", "print Tab completion for bash, zsh or fish", () => import("./completion.ts"), NO_JSON);
  command("complete [word...]", "", () => import("./complete.ts"), NO_JSON);
  command("schema", "print the JSON Schema of plans, for editors", () => import("./schema.ts"), NO_JSON);
  command("mcp", "serve pleach's tools to an MCP client, over stdio", () => import("./mcp.ts"), NO_JSON);
  command("worker <url>", "run a cluster's tasks on this machine", () => import("./worker.ts"), NO_JSON)
    .description("Run a cluster's tasks on this machine. The URL is that of the cluster's Redis or Valkey server.")
    .option("-j, --jobs <n>", "how many tasks run at once (default: 4)")
    .option("--name <name>", "this worker's name in reports (default: the host's name)")
    .option("--sandbox", "confine every task with bubblewrap, even if its run does not ask for that")
    .option("--sandbox-write <path>", `${SETTINGS.sandboxWrite.help} (repeatable)`, collect)
    .option("--sandbox-hide <path>", "also hide this path from the sandbox (repeatable)", collect);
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

// What needs the user in each state of a run, and which commands are offered for it.
import { expect, test } from "vitest";
import { needsOf } from "../../orchestrator/core/needs.ts";
import { shellCommand } from "../../orchestrator/reports/shell-command.ts";
import * as core from "../support/simulation/core.ts";

const agent = (id, more) => ({ id, kind: "agent", prompt: "", after: [], ...more });
const command = (id) => ({ id, kind: "command", command: "true", after: [] });
const branch = (id) => ({ id, kind: "branch", name: id, commit: "c", squash: false, resolve: false, after: [] });

const starts = (task) => [
  { type: "started", task, base: "base", start: "base", conflicts: [], message: null },
  { type: "placed", task, worktree: "/w", session: "/s" },
];
const saves = (task) => [...starts(task), { type: "saved", task, snapshot: "work", files: ["f"], unmerged: [] }];
const finishes = (task, concerns = []) => [
  ...saves(task),
  { type: "finished", task, summary: null, inspect: true },
  { type: "inspected", task, concerns, message: null },
];
const ends = (task, ending) => [...saves(task), { type: "ended", task, ending }];
const asks = (task) => [...starts(task), { type: "asked", task, question: "Which?", byAgent: true }];

const FAILED = { is: "failed", reason: "check", error: "it is red\nline 2" };
const limit = (reason) => ({ is: "stopped", reason, error: "a limit", interruption: "task" });
const SECRET = { kind: "secret", files: ["f"], text: "it adds a key" };
const STOP = { type: "halted", cause: "stop", error: null };
const CLOSED = { type: "closed" };
const VERDICTS = ["pleach accept r/a", "pleach reject r/a"];

function fold({ tasks = [agent("a")], settings = {}, header = {}, steps }) {
  const whole = { id: "r", target: "main", destination: "branch", base: "base", recipe: null, ...header };
  whole.settings = core.layerSettings(settings);
  const state = core.initialState(whole, 0);
  const opening = [
    { type: "created", header: whole },
    { type: "added", tasks },
    { type: "opened", pid: 1, socket: "", mark: "" },
  ];
  for (const step of [...opening, ...steps]) core.apply(state, { at: 0, ...step });
  return state;
}

/** Each need as its kind, its reason, its detail, the command to look, and the commands that decide. */
const drawn = (state) =>
  needsOf(state).map(({ kind, why, detail, look, decide }) => [
    kind,
    why,
    detail,
    look && shellCommand(look),
    decide.map(shellCommand),
  ]);
const REJECT = "pleach reject r/a";
const INTERRUPTED = "The run was interrupted, and nothing is lost";
const UNDELIVERED = { type: "undelivered", error: "main did not move" };

test.each([
  ["a task at work needs nothing", { steps: starts("a") }, []],
  ["a task in the merge queue needs nothing", { steps: finishes("a") }, []],
  [
    "a question",
    { steps: asks("a") },
    [["question", "a is waiting", "Which?", "pleach logs r/a", ["pleach send r/a ANSWER", REJECT]]],
  ],
  [
    "a question in a pane",
    { settings: { tmux: true }, steps: asks("a") },
    [["question", "a is waiting", "Which?", "pleach attach r/a", ["pleach send r/a ANSWER", REJECT]]],
  ],
  [
    "a conversation",
    { tasks: [agent("a", { interactive: true })], steps: asks("a") },
    [
      [
        "conversation",
        "a is waiting",
        "Which?",
        "pleach attach r/a",
        ["pleach done r/a", "pleach send r/a ANSWER", REJECT],
      ],
    ],
  ],
  [
    "a blocked task, and not the task that it made the run skip",
    { tasks: [agent("a"), agent("b", { after: ["a"] })], steps: [...ends("a", core.blocked("Which?")), CLOSED] },
    [["blocked", "a is blocked on a question", "Which?", "pleach logs r/a", ["pleach send r/a ANSWER", REJECT]]],
  ],
  [
    "a review",
    { settings: { review: true }, steps: finishes("a") },
    [["review", "a is held for review", null, "pleach diff r/a", [...VERDICTS, "pleach send r/a MESSAGE"]]],
  ],
  [
    "the review of a command, which cannot read a message",
    { tasks: [command("a")], settings: { review: true }, steps: finishes("a") },
    [["review", "a is held for review", null, "pleach diff r/a", VERDICTS]],
  ],
  [
    "a secret, which is accepted only as the last choice",
    { steps: [...finishes("a", [SECRET]), CLOSED] },
    [
      [
        "findings",
        "a is held for its findings (secret)",
        "it adds a key",
        "pleach diff r/a",
        ["pleach send r/a MESSAGE", ...VERDICTS.toReversed()],
      ],
    ],
  ],
  [
    "work that an interrupted recipe has yet to decide on",
    { tasks: [agent("a", { hold: true })], header: { recipe: {} }, steps: [...finishes("a"), STOP, CLOSED] },
    [["interrupted", INTERRUPTED, null, null, ["pleach resume r", REJECT]]],
  ],
  [
    "work that nothing is left to decide on but the user, and not the task that comes after it",
    { tasks: [agent("a", { hold: true }), agent("b", { after: ["a"] })], steps: [...finishes("a"), CLOSED] },
    [
      [
        "undecided",
        "a is held, and its recipe has ended",
        null,
        "pleach diff r/a",
        [...VERDICTS, "pleach send r/a MESSAGE"],
      ],
    ],
  ],
  [
    "a failure",
    { steps: [...ends("a", FAILED), CLOSED] },
    [["failed", "a failed", FAILED.error, "pleach logs r/a", ["pleach retry r/a", REJECT]]],
  ],
  [
    "a failure after another, which has to be retried first",
    { tasks: [agent("a"), agent("b", { after: ["a"] })], steps: [...ends("b", FAILED), ...ends("a", core.STOPPED)] },
    [
      ["failed", "b failed", FAILED.error, "pleach logs r/b", ["pleach reject r/b"]],
      ["stopped", "a was stopped by you", null, "pleach logs r/a", ["pleach retry r/a", REJECT]],
    ],
  ],
  [
    "a branch that failed, and has no agent to retry",
    { tasks: [branch("a")], steps: [{ type: "ended", task: "a", ending: FAILED }, CLOSED] },
    [
      [
        "failed",
        "a failed",
        FAILED.error,
        "pleach diff r/a",
        ["pleach merge --resolve pleach/r/task/a --into main", REJECT],
      ],
    ],
  ],
  ...Object.entries({ budget: "--budget DOLLARS", timeout: "--timeout DURATION", turns: "--max-turns N" }).map(
    ([reason, flag]) => [
      `the limit on ${reason}`,
      { steps: [...ends("a", limit(reason)), CLOSED] },
      [["stopped", "a was stopped", "a limit", "pleach logs r/a", [`pleach resume r ${flag}`, REJECT]]],
    ],
  ),
  [
    "a stopped run, and not each of its tasks",
    { tasks: [agent("a"), agent("b")], steps: [STOP, ...ends("a", core.INTERRUPTED), CLOSED] },
    [["interrupted", INTERRUPTED, null, null, ["pleach resume r", "pleach reject r"]]],
  ],
  [
    "a stopped run whose tasks are all rejected needs nothing",
    { steps: [STOP, CLOSED, { type: "decided", task: "a", merge: false }] },
    [],
  ],
  [
    "a crash",
    { steps: [...starts("a"), ...core.CRASH] },
    [["error", "The run has an error", "the supervisor ended unexpectedly", null, ["pleach resume r", REJECT]]],
  ],
  [
    "an error with its own remedy, and a task that comes after the work that it holds up",
    {
      tasks: [agent("a"), agent("b", { after: ["a"] })],
      steps: [...finishes("a"), { ...UNDELIVERED, remedy: [{ command: "undo", args: ["r"] }] }, CLOSED],
    },
    [["error", "The run has an error", UNDELIVERED.error, null, ["pleach undo r", "pleach reject r"]]],
  ],
  [
    "an outage",
    { settings: { model: "p/m" }, steps: [{ type: "outage", provider: "p", limit: 1, why: "429" }] },
    [["outage", "p is unavailable, so its tasks wait", "429", null, ["pleach resume r --fallback MODEL", REJECT]]],
  ],
])("%s", (_, run, needs) => {
  expect(drawn(fold(run))).toEqual(needs);
});

const MERGED = {
  type: "merged",
  commits: [{ task: "a", parent: "base", commit: "made", files: ["f"] }],
  empty: [],
};

test.each([
  ["main", "pleach land r"],
  [null, "pleach merge pleach/r/result"],
])("a result that waits to land on %s", (target, land) => {
  const state = fold({ header: { target }, settings: { land: false }, steps: [...finishes("a"), MERGED, CLOSED] });
  expect(drawn(state)).toEqual([
    ["unlanded", "The result is waiting to land, on pleach/r/result", null, "pleach diff r", [land, REJECT]],
  ]);
});

test("an error that an earlier release recorded, without a remedy, is offered the landing that it held up", () => {
  const state = fold({ steps: [...finishes("a"), MERGED, UNDELIVERED, CLOSED] });
  expect(drawn(state)).toEqual([
    ["error", "The run has an error", UNDELIVERED.error, "pleach diff r", ["pleach land r", REJECT]],
  ]);
});

test("no merge is offered for the branches that are stacked on a rejected task", () => {
  const tasks = [agent("a"), agent("b", { after: ["a"] }), agent("c", { after: ["b"] }), agent("d")];
  const published = tasks.flatMap(({ id }) => [
    ...finishes(id),
    { type: "branched", of: id, branch: id, commit: id, parent: "base", into: "main" },
    { type: "published", branch: id, error: null },
  ]);
  const steps = [...published, CLOSED, { type: "decided", task: "a", merge: false }];
  const state = fold({ tasks, settings: { separate: true }, steps });
  expect([...state.tasks.values()].map(({ phase }) => phase.is)).toEqual(["discarded", "skipped", "skipped", "done"]);
  expect(drawn(state).map((need) => need.at(-1))).toEqual([["pleach merge d --into main", "pleach reject r/d"]]);
});

test("the most urgent task comes first, and looking changes nothing", () => {
  const state = fold({
    tasks: ["a", "b", "c", "d"].map((id) => agent(id)),
    steps: [...ends("a", FAILED), ...ends("b", core.blocked("?")), ...finishes("c", [SECRET]), ...asks("d")],
  });
  const before = structuredClone(state);
  expect(needsOf(state).map(({ task }) => task.spec.id)).toEqual(["d", "c", "b", "a"]);
  expect(state).toEqual(before);
});

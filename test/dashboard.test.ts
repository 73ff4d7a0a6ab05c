// @module-tag full

import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { installExtension, openTerminal, tmuxServer } from "./support/tmux.ts";

const ASK_BEFORE_RM = `pi.on("tool_call", async ({ input }, { ui }) => {
  if (input.command?.startsWith("rm ") && !(await ui.confirm("Allow", input.command + "?"))) return { block: true };
});`;

/** `pleach run` on a plan, on a terminal, once the dashboard is up. */
async function runOnTerminal(project, plan, options) {
  project.write({ "../plan.json": JSON.stringify(plan) });
  const terminal = openTerminal(project, ["run", "-f", "../plan.json"], options);
  await terminal.shows("q leave");
  return terminal;
}

describe("the dashboard", () => {
  beforeEach(() => needs("tmux"));

  test("shows who needs a person first, then the queue and the progress, and rings and notifies", async () => {
    const [gate, check] = [await createGate(), await createGate()];
    const project = await createProject().model({
      "Accept ISO": [[write("date.ts", "weeks"), { ...bash(`: npm test; ${gate.command}`), inputTokens: 32_000 }]],
      "Add --json": [[write("export.ts", "json")]],
      Document: [[]],
      "Drop the": [[bash("rm -r legacy")]],
      Upgrade: [[{ status: 404, error: "the model is retired" }]],
    });
    installExtension(project, ASK_BEFORE_RM);
    const news = join(project.scratch, "news");
    const terminal = await runOnTerminal(project, {
      check: `test ! -f export.ts || ${check.command}`,
      budget: 5,
      notify: `echo "$PLEACH_EVENT|$PLEACH_RUN|$PLEACH_TASK|$PLEACH_MESSAGE" >> ${news}`,
      tasks: [
        { id: "docs", prompt: "Document the new date forms.", after: "parser" },
        { id: "export", prompt: "Add --json to export." },
        { id: "parser", prompt: "Accept ISO week dates." },
        { id: "deps", prompt: "Upgrade the dependencies." },
        { id: "cleanup", prompt: "Drop the legacy folder." },
      ],
    });
    await Promise.all([gate.reached(), check.reached()]);

    const screen = await terminal.shows(
      /cleanup +waiting[^]*deps +failed[^]*parser +running.*npm test[^]*export +merging[^]*1 task: export/,
    );
    expect(screen.split("\n")).toEqual([
      expect.stringMatching(/^\S+ → main · 1 waiting, 1 failed, 1 running, 1 merging, 1 queued$/),
      expect.stringMatching(/^ +TASK +STATE +TIME +TURNS +CTX +COST +FILES +NOW$/),
      expect.stringMatching(/^› cleanup waiting +\S+s +1 +\d+% +\$0\.01 +….* rm -r legacy\? \(yes or no\)$/),
      expect.stringMatching(/^ {2}deps +failed +\S+s +1 +\$0\.00 +404.*the model/),
      expect.stringMatching(/^ {2}parser +running +\S+s +2 +25% +\$0\.17 +1 +bash : npm test/),
      expect.stringMatching(/^ {2}export +merging +\S+s +2 +\$0\.02 +1 +Add --json to export$/),
      expect.stringMatching(/^ {2}docs +queued +after parser$/),
      ...Array(10).fill(""),
      expect.stringMatching(/^0 to land · queue: export · check: running: test ! -f/),
      expect.stringMatching(/^ {2}check +\S+s {2}1 task: export$/),
      expect.stringMatching(/^█{4}░{16} 1\/5 ended · \$0\.20 of \$5\.00 · \S+s$/),
      "cleanup is waiting: Allow rm -r legacy? (yes or no)",
      expect.stringMatching(/^To look: pleach logs \S+\/cleanup$/),
      expect.stringMatching(/^Next: pleach send \S+ ANSWER, or pleach reject \S+\/cleanup$/),
      expect.stringMatching(/s send.*q leave$/),
    ]);
    await expect.poll(() => terminal.bells()).toBe(1);

    terminal.press("s");
    await terminal.shows("To cleanup:");
    await terminal.enter("no");
    await terminal.shows(/cleanup +done/);
    gate.open();
    check.open();
    await terminal.shows("[exit 1]");

    const { run } = await project.json("status");
    expect(terminal.text("-S", "-")).toMatch(/^Run \S+ finished: 1 failed, 2 done; 2 commits landed/m);
    await expect.poll(() => terminal.bells()).toBe(2);
    expect(project.read(news).split("\n")).toEqual([
      `waiting|${run}|cleanup|cleanup is waiting: Allow rm -r legacy? (yes or no)`,
      `finished|${run}||Run ${run} finished: 1 failed, 2 done; 2 commits landed on main.`,
      "",
    ]);
  });

  test("a review lists findings and files, searches, and sends comments on lines as one message", async () => {
    const lines = Array.from({ length: 60 }, (_, at) => `line ${at + 1}\n`).join("");
    const project = await createProject({ ".gitignore": "notes\n" }).model({
      work: [[write("a", lines), write("b", "only\n"), write("notes", "")], [write("c", "")]],
    });
    const terminal = await runOnTerminal(project, { review: true, tasks: ["work"] });
    await terminal.shows("is held");
    terminal.press("d");
    await terminal.shows(/t1: diff\n›! ignored: it wrote[^]*\+60 -0 +a\n +\+1 -0 +b\n/);
    terminal.press("/");
    await terminal.enter("LINE 47");
    await terminal.shows("›  47 +line 47");
    terminal.press("c");
    terminal.press("-l", "is wrng junk");
    for (const key of ["C-w", "BSpace", "Left", "Left", "o", "C-a"]) terminal.press(key);
    await terminal.shows("On a:47: ▌is wrong");
    await terminal.enter("This ");
    await terminal.shows("» This is wrong");
    terminal.press("]", "c");
    await terminal.enter("Drop it");
    await terminal.shows("s send 2 comments");
    terminal.press("s");
    await terminal.enter("Thanks");
    await project.event({ state: "held" }, 2);
    expect(project.requests.at(-1).said.slice(1)).toEqual([
      "Comments on your change:\n\na:47\n> line 47\nThis is wrong\n\nb\nDrop it\n\nThanks",
    ]);
  });

  test("--all shows the open tasks of ended and new runs, a whole question, the transcript beside the list, and starts a task", async () => {
    const question = `${"It is a long question. ".repeat(30)}\nAnd this is its end?`;
    const gate = await createGate();
    const project = await createProject().model({
      old: [[verbatim(`${question}\nOutcome: blocked`)]],
      live: [[bash(gate.command)]],
      more: [[write("a", "")]],
    });
    const old = await project.run({ tasks: ["old"] });
    const terminal = openTerminal(project, ["watch", "--all"], { columns: 200, rows: 50 });
    await terminal.shows(/1 open task · 1 blocked[^]*│ t1: transcript[^]*│ > old[^]*^And this is its end\?$/m);

    const live = await project.run({ tasks: ["live"] }, "--detach");
    await terminal.shows(new RegExp(`2 open tasks[^]*› ${old.run}/t1 +blocked[^]*${live.run}/t1 +running`));
    terminal.press("j", "n");
    await terminal.enter("more work");
    await terminal.shows(new RegExp(`${live.run}/t2 +to land`));
    gate.open();
    await terminal.shows("1 open task ·");
    terminal.press("q");
    await terminal.shows("[exit 0]");
  });

  test("its keys read a live transcript and diff, steer, stop and retry", EVERYDAY, async () => {
    const [first, second] = [await createGate(), await createGate()];
    const lines = Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join("");
    const project = await createProject().model({
      other: [[bash(second.command)]],
      work: [[write("a", lines), bash(first.command)], [bash(`echo steered; ${second.command}`)], [write("b", "")]],
    });
    const terminal = await runOnTerminal(project, { tasks: ["other", "work"] });
    await Promise.all([first.reached(), second.reached()]);

    terminal.press("Down", "d");
    await terminal.shows(/t2: diff[^]*\+line 1\n/);
    terminal.press("End");
    await terminal.shows("+line 40");
    terminal.press("PPage");
    await terminal.shows(/\+line 23\n(?!\+)/);
    terminal.press("Enter");
    await terminal.shows(/t2: transcript[^]*> work[^]*\* write a/);
    terminal.press("s");
    terminal.press("-l", "qx 木🌳!");
    terminal.press("BSpace", "BSpace");
    await terminal.shows("To t2: qx 木▌");
    terminal.press("Enter");
    await terminal.shows("Sent to t2.");
    first.open();
    await terminal.shows(/> qx 木\n[^]*\* bash echo steered/);
    terminal.press("Escape");
    await terminal.shows(/› t2 +running/);

    terminal.press("a");
    await terminal.shows("t2 is running, and has no pane");
    terminal.press("r", "Enter");
    await terminal.shows("t2 has not ended");
    terminal.press("x", "n", "k");
    await terminal.shows(/› t1 +running[^]*t2 +running/);
    terminal.press("j", "x", "y");
    await terminal.shows(/› t2 +stopped[^]*t1 +running[^]*Stopped t2/);
    terminal.press("x", "y");
    await terminal.shows("t2 had ended already");
    terminal.press("r");
    await terminal.enter("once more");
    await terminal.shows(/› t2 +to land/);
    second.open();

    await terminal.shows("[exit 0]");
    expect(project.requests.findLast(({ said }) => said[0] === "work").said).toEqual(["work", "qx 木", "once more"]);
  });

  test("the cursor stays on its task when the rows move", async () => {
    const [gate, failing] = [await createGate(), await createGate()];
    const project = createProject();
    const terminal = await runOnTerminal(project, {
      tasks: [{ command: gate.command }, { command: `${failing.command}; false` }],
    });
    await terminal.shows(/› t1 +running/);
    terminal.press("x");
    await terminal.shows("Stop t1");
    failing.open();
    await terminal.shows(/ {2}t2 +failed[^]*› t1 +running/);
    terminal.press("y");

    expect((await project.json("wait")).states).toEqual({ t1: "stopped", t2: "failed" });
  });

  test("`a` goes to the agent's pane, and detaching comes back", async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[bash(gate.command)], [write("a", "")]] });
    const terminal = await runOnTerminal(project, { tmux: true, tasks: ["work"] });
    await gate.reached();
    await terminal.shows("to see the agents: a, or pleach attach");
    terminal.press("a");
    await terminal.shows(/\/t1 ─[^]*bash -c/);
    for (const word of ["every", "single", "key", "arrives"]) {
      await terminal.enter(word);
      await terminal.shows(`Steering: ${word}`);
    }
    tmuxServer(project)("detach-client");
    await terminal.shows(/› t1 +running/);
    terminal.press("q");

    await terminal.shows(/is running[^]*\[exit 0\]/);
  });

  test("holds 200 tasks, wide characters and escapes, at any size and without colour", async () => {
    const gate = await createGate();
    const project = createProject();
    const noise = String.raw`printf '\033]0;hijacked\007\033[2J\033[31m%s\n' ${"木🌳".repeat(60)}`;
    const tasks = Array.from({ length: 200 }, (_, at) => ({
      title: `題名 ${"長".repeat(at)}`,
      command: `${noise}; ${gate.command}`,
    }));
    const terminal = await runOnTerminal(project, { jobs: 1, tasks }, { env: { NO_COLOR: "1" } });
    const frame = (rows) =>
      new RegExp(
        String.raw`^.* → main .*\n +TASK .*\n(. t\d+ .*\n){${rows - 7}}.*queue.*\n.*ended.*\nt\d+: .*\n\n.*leave$`,
      );

    await terminal.shows(/t1 +running.* (木🌳)+木?…\n/u);
    expect(terminal.text("-e")).toMatch(frame(24));
    expect(terminal.text("-e")).not.toContain("\x1b");
    terminal.press("G");
    await terminal.shows(/› t200 .*長…\n[^]*200\/200/);
    for (const [columns, rows] of [
      [50, 12],
      [140, 40],
      [80, 24],
    ]) {
      terminal.tmux("resize-window", "-x", String(columns), "-y", String(rows));
      expect(await terminal.shows(frame(rows))).toContain("› t200");
    }
    terminal.press("g", "Enter");
    await terminal.shows(/t1: transcript\n((木🌳)+\n){3}/u);
    expect(terminal.get("pane_title")).not.toContain("hijacked");

    const coloured = openTerminal(project, ["watch"]);
    await coloured.shows("running");
    expect(coloured.text("-e")).toContain("\x1b[36mrunning");
  });

  test("shows an agent that has long been silent as such", async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[bash(gate.command)]] });
    // Time flies in the supervisor for as long as the file is there.
    const [flag, clock] = [join(project.scratch, "fly"), join(project.scratch, "clock.cjs")];
    project.write({
      [clock]: `const now = performance.now.bind(performance);
        let ahead = 0;
        if (process.argv[1].endsWith("supervisor.js")) {
          performance.now = () => now() + ahead;
          setInterval(() => fs.existsSync(${JSON.stringify(flag)}) && (ahead += 200, 0), 5).unref();
        }
        const fs = require("fs");`,
    });
    const terminal = await runOnTerminal(project, { tasks: ["work"] }, { env: { NODE_OPTIONS: `--require ${clock}` } });
    await gate.reached();
    project.write({ [flag]: "" });
    await terminal.shows(/t1 +silent .*silent for \dm/);
    project.sh(`rm ${flag}`);

    expect((await project.pleach("status")).stdout).toMatch(/t1 +running.*silent for \dm.*: bash/);
    gate.open();
    await terminal.shows("[exit 0]");
  }, 120_000);

  test("Ctrl-C in `run` stops and saves", EVERYDAY, async () => {
    const gate = await createGate();
    const project = createProject();
    const terminal = await runOnTerminal(project, { tasks: [{ command: `echo half > a; ${gate.command}` }] });
    await gate.reached();
    terminal.press("C-c");
    await terminal.shows(/interrupted[^]*pleach resume[^]*\[exit 130\]/);

    expect(project.git("show", `${(await project.json("status")).task.t1.branch}:a`)).toBe("half");
  });

  test("`q`, Ctrl-C in `watch` and a closed terminal all leave the run going", async () => {
    const gate = await createGate();
    const project = createProject();
    const closed = await runOnTerminal(project, { tasks: [{ command: `${gate.command}; echo 1 > a` }] });
    await gate.reached();
    closed.tmux("kill-server");
    for (const [command, key] of [
      ["watch", "C-c"],
      ["resume", "q"],
    ]) {
      const terminal = openTerminal(project, [command]);
      await terminal.shows(/› t1 +running/);
      terminal.press(key);
      await terminal.shows(/is running[^]*\[exit 0\]/);
      terminal.tmux("kill-server");
    }
    await expect.poll(() => project.processes().filter((line) => line.includes("pleach.js"))).toEqual([]);
    gate.open();

    expect(await project.json("wait")).toMatchObject({ ok: true, landed: true });
  });
});

describe("off a terminal", () => {
  test("`run` prints plain lines, and `watch --json` streams the events", EVERYDAY, async () => {
    const gate = await createGate();
    const project = await createProject().model({ work: [[bash(`${gate.command}; echo 1 > a`)]] });
    const running = project.pleach("run", "work", "--check", "true");
    await gate.reached();
    const watching = project.pleach("watch", "--json");
    let seen = "";
    watching.stdout.on("data", (chunk) => (seen += chunk));
    await expect.poll(() => seen).toContain('"doing":"bash');
    gate.open();

    const { stderr, stdout } = await running;
    expect(stderr.split("\n").filter((line) => !/^\d\d:\d\d:\d\d {2}(run|t1|check) +\w+/.test(line))).toEqual([]);
    expect(stderr + stdout).not.toMatch(/(?!\n)\p{Cc}/u);
    const events = (await watching).stdout.split("\n").map((line) => JSON.parse(line));
    const states = (kind) => events.filter(({ type }) => type === kind).map(({ state }) => state);
    expect(states("task")).toEqual(["queued", "running", "ready", "merged"]);
    expect(states("check")).toEqual(["running", "green", "running", "green"]);
    expect(states("run")).toEqual(["running", "landed"]);
    expect(events.at(-1)).toMatchObject({ type: "report", report: { ok: true, state: "finished" } });
  });

  test("`status --all` lists the runs, newest first", async () => {
    const project = createProject();
    expect((await project.pleach("status", "--all")).stdout).toBe("This repository has no runs yet.");
    const older = await project.run({ tasks: [{ command: "false" }] });
    const newer = await project.run({ tasks: [{ command: "touch a" }] });

    expect((await project.pleach("status", "--all")).stdout.split("\n")).toEqual([
      expect.stringContaining(`ago  Run ${newer.run} finished: 1 commit landed on main.`),
      expect.stringContaining(`ago  Run ${older.run} finished: 1 failed`),
    ]);
    expect(JSON.parse((await project.pleach("status", "--all", "--json")).stdout)).toMatchObject([
      { run: newer.run },
      { run: older.run },
    ]);
  });
});

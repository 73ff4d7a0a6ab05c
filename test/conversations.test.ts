// Conversations that keep up with main: sync, the task's own main, what tmux shows, and the one commit that they land as.
// @module-tag full

import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { subjectForAll } from "../orchestrator/jobs/attempt/exchanges.ts";
import { createAgent } from "./support/acp-agent.ts";
import { crashing, tracked } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, verbatim, write } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal, tmuxServer } from "./support/tmux.ts";

beforeEach(() => needs("tmux"));

/** A message "run COMMAND" has the agent run that. Any other gets only a reply. */
const obliging = ({ said, step }) => {
  const command = /^run (.*)/.exec(said.at(-1))?.[1];
  if (step === 0 && command) return bash(command);
  return verbatim(command ? `I ran ${command}.\n\nCommit: Run ${command}` : "I only talked.");
};
const waits = (project, task, question) =>
  expect.poll(async () => (await project.json("status")).task[task].question).toContain(question);
const changed = async (project, task) => (await project.json("diff", task)).files.map(({ path }) => path);
const folderOf = async (project, task) => (await project.pleach("path", task)).stdout;
const sync = async (project, ...args) => JSON.parse((await project.pleach("sync", "--json", ...args)).stdout);

async function tell(project, command) {
  await project.pleach("send", "talk", `run ${command}`);
  await waits(project, "talk", `I ran ${command}.`);
}

/** The conversation `talk`, whose agent has run the command. */
async function conversation(command, { check = "true", prepare = () => {} } = {}) {
  const project = await createProject().model(obliging);
  prepare(project);
  await project.pleach("new", "talk", `run ${command}`, "--check", check);
  await waits(project, "talk", "I ran");
  return project;
}

describe("sync", () => {
  test(
    "brings main in the same pane, and leaves a conflict that cannot land until it is resolved",
    EVERYDAY,
    async () => {
      const project = await conversation("echo ours > README.md; touch a");
      const pane = await tmuxServer(project).pane("talk");
      await pane.enter("/sync");
      await pane.shows("up to date with main");

      project.commit({ "README.md": "theirs\n", b: "" }, "Reword the greeting");
      expect((await project.pleach("ls")).stdout).toContain("1 commit behind main");
      pane.press("-l", "half a thought");
      await pane.shows("half a thought");
      expect(await sync(project)).toMatchObject({ state: "synced", commits: 1, conflicts: ["README.md"] });
      await pane.shows(/These files conflict: README.md[^]*half a thought/);
      const folder = await folderOf(project, "talk");
      expect(project.read(`${folder}/README.md`)).toMatch(
        /^<{7} \w+ \(the work merged meanwhile\)\ntheirs\n={7}\nours\n>{7} \w+ \(the work of task talk\)\n/,
      );
      expect([await changed(project, "talk"), project.read(`${folder}/b`)]).toEqual([["README.md", "a"], ""]);
      expect(project.requests).toHaveLength(2);

      await project.pleach("done", { cwd: folder });
      await waits(project, "talk", "I only talked");
      expect(project.requests[2].said.join()).toMatch(/Reword the greeting[^]*conflict markers are left in: README.md/);
      await tell(project, "echo both > README.md");
      await project.pleach("done");
      expect([(await project.json("wait")).ok, project.read("README.md")]).toEqual([true, "both\n"]);
      expect(tracked(project)).toEqual(["README.md", "a", "b"]);
    },
  );

  test("/sync waits for the agent's reply, and for work that is in the merge queue", async () => {
    const [step, check] = [await createGate(), await createGate()];
    const project = await conversation("touch a", { check: `test ! -e other || ${check.command}` });
    await project.pleach("new", "other", "run touch other");
    await waits(project, "other", "I ran");
    await project.pleach("done", "other");
    await check.reached();
    await project.pleach("send", "talk", `run ${step.command}; touch late`);
    await step.reached();

    project.commit({ b: "" });
    const pane = await tmuxServer(project).pane("talk");
    await pane.enter("/sync");
    await pane.shows("when the agent has finished its reply");
    step.open();
    await waits(project, "talk", "touch late");
    check.open();
    await pane.shows("brought your files up to date");
    expect(project.sh(`ls ${await folderOf(project, "talk")}`)).toBe("README.md\na\nb\nlate\nother");
    expect(await changed(project, "talk")).toEqual(["a", "late"]);
  });

  test("a crash before a kept folder has the new files loses neither side", async () => {
    const crashAtSecondStart = (project) => {
      project.sh("mkdir ../killed; touch ../killed/started");
      Object.assign(
        project.env,
        crashing({ CRASH_AFTER: "started", CRASH_NOTES: join(project.scratch, "killed") }).env,
      );
    };
    const project = await conversation("touch a", { prepare: crashAtSecondStart });
    const folder = await folderOf(project, "talk");
    project.commit({ b: "" });
    project.sh("rm ../killed/started");
    expect((await project.pleach("sync", "talk")).stderr).toContain("talk was not synced");

    project.write({ [`${folder}/later`]: "" });
    await project.pleach("resume", "--detach");
    await waits(project, "talk", "I ran");
    expect([await changed(project, "talk"), project.read(`${folder}/b`)]).toEqual([["a", "later"], ""]);
  });

  test("an agent that works alone is synced before its next step, and goes on", async () => {
    const gate = await createGate();
    const project = await createProject().model({ Go: [[write("a", ""), bash(gate.command)], [bash("cp b c")]] });
    await project.pleach("run", "Go on", "--check", "true", "--detach");
    await gate.reached();
    project.commit({ b: "theirs" });
    expect(await sync(project, "t1")).toMatchObject({ state: "pending" });
    await project.event({ state: "rebuilding" });
    gate.open();
    expect([(await project.json("wait")).task.t1.files, project.read("c")]).toEqual([["a", "c"], "theirs"]);
    expect(await project.pleach("sync", "t1")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("has ended"),
    });
  });

  test("an agent that was taken over stays the user's", async () => {
    const gate = await createGate();
    const project = await createProject().model({ Go: [[write("a", ""), bash(gate.command)]] });
    await project.pleach("run", "Go on", "--tmux", "--detach");
    await gate.reached();
    const pane = await tmuxServer(project).pane("t1");
    pane.press("Escape");
    await pane.shows("yours now");
    project.commit({ b: "" });
    await pane.enter("/sync");
    await pane.shows(/brought your files up to date[^]*Type \/done/);
    await pane.enter("/done");
    expect([(await project.json("wait")).task.t1.files, project.requests.length]).toEqual([["a"], 2]);
  });

  test("an agent that speaks ACP hears of it with its next message, also after its pane was closed", async () => {
    const project = createProject();
    const { settings, requests } = await createAgent(async () => "Here it is.", { verbatim: true });
    project.write({ "pleach.yaml": JSON.stringify(settings) });
    await project.pleach("new", "talk");
    const tmux = tmuxServer(project);
    const pane = await tmux.pane("talk");
    await pane.shows("Your turn");
    project.commit({ b: "" }, "Add b");
    await pane.enter("/sync");
    await pane.shows(/- Add b[^]*Your turn/);
    tmux("kill-pane", "-t", pane.id);
    await project.pleach("wait");

    project.commit({ c: "" }, "Add c");
    expect(await sync(project, "talk")).toMatchObject({ state: "synced", commits: 1 });
    await project.pleach("send", "talk", "And now?");
    await waits(project, "talk", "Here it is.");
    const prompts = requests.filter(({ method }) => method === "session/prompt");
    expect(prompts.map((prompt) => JSON.stringify(prompt))).toEqual([expect.stringMatching(/And now\?.*Add b.*Add c/)]);
  });
});

test("the agent's main is current, so it can rebase, and its one commit describes all of its work", async () => {
  const project = await conversation("touch a; git add a; git commit -qm A");
  project.commit({ b: "one\n" });
  await tell(project, "git rebase -q main; echo two >> b");
  expect(await changed(project, "talk")).toEqual(["a", "b"]);
  expect(await sync(project)).toMatchObject({ state: "current" });
  await project.pleach("send", "talk", "What is the time?");
  await waits(project, "talk", "I only talked");

  await project.pleach("done");
  expect((await project.json("wait")).task.talk).toMatchObject({ state: "merged", repairs: 0, findings: [] });
  expect(project.read("b")).toBe("one\ntwo\n");
  const message = project.git("log", "-1", "--format=%B");
  expect(message).toMatch(
    /^Run git rebase[^]*task:\s+run touch a.*\s+run git rebase.*\s+The agent's own account:\s+I ran touch a.*\s+I ran git rebase/,
  );
  expect(message).not.toMatch(/the time|only talked/);
});

test("a conversation's subject is not that of its last change alone", EVERYDAY, () => {
  expect(subjectForAll(["Add retries", "Retry uploads", "Add retries with a backoff"])).toBe(
    "Add retries with a backoff",
  );
  expect(subjectForAll(["Add the login form", "Fix the typo"])).toBe("Add the login form; Fix the typo");
  expect(subjectForAll(["Add the login form", "x".repeat(60)])).toBe("Add the login form");
  expect([subjectForAll(["Go"]), subjectForAll([])]).toEqual(["Go", null]);
});

describe("tmux", () => {
  test("names the window by whose turn it is, and says what came of /done", async () => {
    const gate = await createGate();
    const project = await createProject().model(({ said, step }) => {
      if (said.at(-1).includes("was not merged")) return gate.before(verbatim("How?\nOutcome: blocked"))();
      return obliging({ said, step });
    });
    const tmux = tmuxServer(project);
    const names = () => tmux("list-windows", "-a", "-F", "#W");
    await project.pleach("new", "other");
    const opened = await project.pleach("new", "talk", "run touch bad", "--check", "test ! -e bad", "--json");
    const { run } = JSON.parse(opened.stdout);
    const terminal = openTerminal(project, ["attach", "other"], { columns: 160 });
    await terminal.shows(/other\?/);
    await expect.poll(names).toMatch(/talk\?/);

    await project.pleach("done", "talk");
    await terminal.shows(/talk did not land: with it, .*exited with status 1\. Its agent is repairing it/);
    await gate.reached();
    await expect.poll(names).toMatch(/talk\.\.\./);
    await (await tmux.pane("talk")).shows(/repairing this, which did not land: with it, /);
    expect((await project.pleach("status", run)).stdout).toMatch(/did not land \(with it, .*being repaired/);
    gate.open();
    await terminal.shows("It is yours again");
    await expect.poll(names).toMatch(/talk\?/);
    await (await tmux.pane("talk")).shows(/Type \/done to try again. It did not land: with it, /);
    expect((await project.pleach("ls")).stdout).toMatch(/talk did not land \(with it, .*status 1\), and is waiting/);

    await project.pleach("send", "talk", "run mv bad good");
    await (await tmux.pane("talk")).shows("I ran mv");
    await project.pleach("done", "talk");
    await terminal.shows("pleach: talk landed on main");
  });

  test("a hook that sets destroy-unattached ends no agent, in pleach's session or in the user's", async () => {
    const project = await createProject().model(obliging);
    const hooks = ["session-created", "client-attached"].map(
      (hook) => `set-hook -g ${hook} 'set destroy-unattached on'\n`,
    );
    project.write({ [join(project.home, ".tmux.conf")]: hooks.join("") });
    const tmux = tmuxServer(project);
    const outer = tmuxServer(project, "outer", { ...project.env, HOME: project.scratch });
    const attach = (...args) =>
      outer("new-session", "-d", "--", "env", "-u", "TMUX", `HOME=${project.home}`, "tmux", ...args);
    const detach = async () => {
      await expect.poll(() => tmux("list-clients")).not.toBe("");
      tmux("detach-client", "-t", tmux("list-clients", "-F", "#{client_name}"));
      await expect.poll(() => tmux("list-clients")).toBe("");
    };
    outer("new-session", "-d", "--", "sleep", "600");

    await project.pleach("new", "outside", "--check", "true");
    attach("attach");
    await detach();
    attach("new-session", "-s", "mine", "--", "sleep", "600");
    await expect.poll(() => tmux.list("#S #{destroy-unattached}")).toContainEqual(expect.stringMatching(/mine (1|on)/));
    const [TMUX, TMUX_PANE] = tmux("display", "-p", "-t", "mine:", "#{socket_path},#{pid},0 #{pane_id}").split(" ");
    await project.pleach("new", "inside", "--check", ":", { env: { TMUX, TMUX_PANE } });
    expect(tmux("list-windows", "-t", "mine", "-F", "#{@pleach-name}")).toContain("inside");
    await detach();

    await expect.poll(() => tmux.list("#S")).not.toContain("mine");
    expect(tmux.tasks()).toEqual(["inside", "outside"]);
    expect(tmux("show-hooks", "-g").match(/destroy-unattached on/g)).toHaveLength(2);
  });
});

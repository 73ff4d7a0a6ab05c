// Brings a task into each state that needs the user, and runs each command that is offered, from outside its repository.
// @module-tag full

import { expect, test } from "vitest";
import { plan } from "./support/commands.ts";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { configurePi } from "./support/parent.ts";
import { createProject } from "./support/project.ts";
import { bash, verbatim, write } from "./support/script.ts";
import { TOKEN } from "./support/secrets.ts";
import { installExtension, openTerminal } from "./support/tmux.ts";

const AGENT = { tasks: [{ id: "a", prompt: "work" }] };
const WORK = write("work", "done\n");
const FILLED_IN = { ANSWER: "yes", MESSAGE: "go on", COMMAND: "true", N: "9", MODEL: "other/thinker" };

/** Starts a run of the agent `a` that stays live, and waits for this event. */
async function live(project, event, settings) {
  await project.run({ ...AGENT, ...settings }, "--detach");
  await project.event(event);
}

/** A command that works only once the user has mended something outside the repository. */
const mendable = ({ scratch }) => `test -e ${scratch}/mended`;
const mend = (project) => project.write({ "../mended": "" });

/**
 * `reach` leaves the task `a` in the state, and `offers` are the commands expected there. Each command that decides must
 * land the file `work`, except `reject`, and those in `returns`, which give the agent a turn and bring it back there.
 */
const STATES = {
  "a dialog": {
    why: /a is waiting: Allow work\?/,
    offers: ["logs", "send", "reject"],
    async reach(project) {
      await project.model({ work: [[WORK]] });
      installExtension(
        project,
        `pi.on("tool_call", async (_, { ui }) => ((await ui.confirm("Allow", "work?")) ? undefined : { block: true }));`,
      );
      await live(project, { state: "waiting" });
    },
  },
  "a conversation": {
    why: /a is waiting/,
    offers: ["attach", "done", "send", "reject"],
    returns: ["send"],
    async reach(project) {
      needs("tmux");
      await project.model({ work: [[WORK], []] });
      await project.pleach("new", "a", "work", "--detach");
      await expect.poll(() => project.requests.length).toBe(2);
      await expect.poll(async () => (await project.json("status")).task.a.question).toContain("Done");
    },
  },
  "a review": {
    why: /a is held for review/,
    offers: ["diff", "accept", "reject", "send"],
    returns: ["send"],
    async reach(project) {
      await project.model({ work: [[WORK], []] });
      await live(project, { state: "held" }, { review: true });
    },
  },
  "a leaked key": {
    why: /a is held for its findings \(secret\): .*key\.txt/,
    offers: ["diff", "send", "reject", "accept"],
    async reach(project) {
      await project.model({ work: [[WORK, write("key.txt", TOKEN)], [], [bash("rm key.txt")]] });
      await project.run(AGENT);
    },
  },
  "a hold that its recipe has left": {
    why: /a is held, and its recipe has ended/,
    offers: ["diff", "accept", "reject"],
    async reach(project) {
      await project.model({});
      const body = `async run(run) { await run.start("a", { command: "touch work", hold: true }); }`;
      const recipe = `import { defineRecipe } from "pleach";\nexport default defineRecipe({ description: "Hold", ${body} });`;
      project.write({ "../hold.ts": recipe });
      await project.json("run", "-r", "../hold.ts", "go");
    },
  },
  "a question": {
    why: /a is blocked on a question: .*Which port\?$/,
    offers: ["logs", "send", "reject"],
    async reach(project) {
      await project.model({ work: [[verbatim(`${"Hmm.\n".repeat(3000)}Which port?\nOutcome: blocked`)], [WORK]] });
      await project.run(AGENT);
    },
  },
  "a failure": {
    why: /a failed: .*status 1/,
    offers: ["logs", "retry", "reject"],
    async reach(project) {
      await project.run(plan({ a: `echo trying; ${mendable(project)} && touch work` }));
      mend(project);
    },
  },
  "a branch that conflicts": {
    why: /a failed: it conflicts/,
    offers: ["diff", "merge", "reject"],
    async reach(project) {
      await project.model(({ step }) => (step === 0 ? write("README.md", "both\n") : { text: "Done." }));
      project.git("checkout", "-qb", "a");
      project.commit({ "README.md": "theirs\n", work: "" });
      project.git("checkout", "-q", "main");
      project.commit({ "README.md": "ours\n" });
      await project.json("merge", "a");
      project.git("checkout", "-qb", "elsewhere");
    },
  },
  "a limit": {
    why: /a was stopped: it reached its limit of 1 turn/,
    offers: ["logs", "resume", "reject"],
    async reach(project) {
      await project.model({ work: [[WORK], []] });
      await project.run({ ...AGENT, maxTurns: 1 });
    },
  },
  "a stop of the task": {
    why: /a was stopped by you$/,
    offers: ["logs", "retry", "reject"],
    reach: (project) => stopAtWork(project, "a"),
  },
  "a stop of the run": {
    why: /The run was interrupted/,
    offers: ["resume", "reject"],
    reach: (project) => stopAtWork(project),
  },
  "a check that cannot run": {
    why: /The run has an error: the check .* cannot run on the base/,
    offers: ["resume", "resume", "resume", "reject"],
    async reach(project) {
      await project.run(plan({ a: "touch work" }, { check: `${mendable(project)} || no-such-program` }));
      mend(project);
    },
  },
  "a landing that a file is in the way of": {
    why: /The run has an error: main did not move: .*work/,
    offers: ["diff", "land", "reject"],
    async reach(project) {
      project.write({ work: "mine" });
      await project.run(plan({ a: "touch work" }));
      project.sh("rm work");
    },
  },
  "a result that waits": {
    why: /The result is checked and waiting to land/,
    offers: ["diff", "land", "reject"],
    reach: (project) => project.run(plan({ a: "touch work" }, { check: "true", land: false })),
  },
  "a branch of its own": {
    why: /a waits on its own branch/,
    offers: ["diff", "merge", "reject"],
    reach: (project) => project.run(plan({ a: "touch work" }, { separate: true })),
  },
  "an outage": {
    why: /scripted is unavailable, so its tasks wait: .*Rate limit reached/,
    offers: ["resume", "reject"],
    async reach(project) {
      const limited = { status: 429, error: "Rate limit reached", headers: { "retry-after": "3600" } };
      await project.model(({ body, step }) => (body.model === "model" ? limited : ([WORK][step] ?? { text: "Done." })));
      const file = `${project.home}/.pi/agent/models.json`;
      const { providers } = JSON.parse(project.read(file));
      project.write({ [file]: JSON.stringify({ providers: { ...providers, other: providers.scripted } }) });
      configurePi(project, { retry: { enabled: false } });
      await live(project, { state: "queued", text: "until scripted is back" });
    },
  },
};

async function stopAtWork(project, ...task) {
  const gate = await createGate();
  await project.run(plan({ a: `echo starting; ${gate.command}; touch work` }), "--detach");
  await gate.reached();
  await project.pleach("stop", ...task);
  gate.open();
}

const listed = async (project) => (await project.json("ls", { cwd: project.scratch })).tasks;
const wordsOf = (command) => command.split(" ").slice(1);

/** Runs an offered command as a user would, with its blanks filled in. */
async function type(project, command) {
  const words = wordsOf(command).map((word) => FILLED_IN[word] ?? word);
  if (words[0] === "attach") return openTerminal(project, ["-C", project.scratch, ...words]).shows("Done");
  const { exitCode, stdout, stderr } = await project.pleach(...words, { cwd: project.scratch });
  expect({ command, exitCode, stderr }).toMatchObject({ exitCode: 0 });
  expect(stdout).not.toBe("");
}

/** Every page has the same commands in the same order. Only from outside the repository does one need -C. */
async function expectOnEveryPage(project, next) {
  const commands = next.map((command) => command.replace(/ -C \S+$/, ""));
  const pages = await Promise.all(
    [["ls"], ["status"], ["report"], ["report", "--html"]].map((args) => project.pleach(...args)),
  );
  for (const { stdout } of pages) expect(stdout).toMatch(new RegExp(commands.join("[^]*")));
}

const DECISIONS = Object.entries(STATES).flatMap(([name, state]) => {
  const first = ["diff", "logs", "attach"].includes(state.offers[0]) ? 1 : 0;
  return state.offers.map((verb, at) => [name, verb, at, { ...state, isFirst: at === first }]).slice(first);
});

test.each(DECISIONS)(
  "after %s, `%s` works (%d)",
  async (_, verb, at, { why, offers, returns = [], reach, isFirst }) => {
    const project = createProject();
    await reach(project);
    const [{ run, id, needs: sentence, next }, ...others] = await listed(project);
    expect([id, sentence, others]).toEqual(["a", expect.stringMatching(why), []]);
    expect(next.map((command) => wordsOf(command)[0])).toEqual(offers);
    if (isFirst) await expectOnEveryPage(project, next);
    if (isFirst && at > 0) await type(project, next[0]);

    const calls = project.requests.length;
    await type(project, next[at]);
    if (returns.includes(verb)) {
      await expect.poll(() => project.requests.length).toBeGreaterThan(calls);
      await expect.poll(() => listed(project)).toMatchObject([{ id, next }]);
      return;
    }
    await project.pleach("wait", run);
    expect(await listed(project)).toEqual([]);
    expect(project.git("ls-tree", "--name-only", "main", "work")).toBe(verb === "reject" ? "" : "work");
  },
);

// The answer of the Pi that is started before a run is remembered, for as long as nothing that it rests on has changed.
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { remembering } from "../agent/pi/remembered.ts";
import { createProject } from "./support/project.ts";

/** `asks` says how often Pi would have been started so far. */
function setUp(answer = { model: "a/b", authorized: true }) {
  const project = createProject(null);
  for (const [name, value] of Object.entries({ HOME: project.home, PLEACH_HOME: join(project.home, "state") }))
    vi.stubEnv(name, value);
  vi.stubEnv("PI_CODING_AGENT_DIR", join(project.scratch, "pi"));
  onTestFinished(() => vi.unstubAllEnvs());
  let started = 0;
  async function asks(question = {}, meanwhile = () => {}) {
    const ask = async () => (started++, meanwhile(), answer);
    expect(await remembering({ cwd: project.root, env: {}, args: [], ...question }, ask)).toEqual(answer);
    return started;
  }
  return { project, asks };
}

test.each([
  ...["settings", "models", "models-store", "auth", "trust"].map((name) => `../pi/${name}.json`),
  "../pi/AGENTS.md",
  "AGENTS.md",
  "../CLAUDE.md",
  ".pi/settings.json",
  ".pi/SYSTEM.md",
  "../.agents/skills/a.md",
  "../home/.config/gcloud/application_default_credentials.json",
])("Pi is asked once more after %s is written", async (file) => {
  const { project, asks } = setUp();
  expect([await asks(), await asks()]).toEqual([1, 1]);
  project.write({ [file]: '{"a":1}' });
  expect([await asks(), await asks()]).toEqual([2, 2]);
});

test("another model or variable is another question", async () => {
  const { asks } = setUp();
  const questions = [{}, { args: ["--model", "x"] }, { env: { OPENAI_API_KEY: "key" } }];
  for (const [at, question] of questions.entries()) expect(await asks(question)).toBe(at + 1);
});

test.each([
  ["the same instructions", { "one/AGENTS.md": "a", "two/AGENTS.md": "a" }, 1],
  ["other instructions", { "one/AGENTS.md": "a", "two/AGENTS.md": "b" }, 2],
  ["instructions above them", { "AGENTS.md": "a" }, 2],
  ["resources", { "one/.pi/SYSTEM.md": "", "two/.pi/SYSTEM.md": "" }, 2],
  ["a decision on trust", { "../pi/trust.json": '{"/one": false}' }, 2],
])("two checkouts share an answer only if it cannot depend on their paths: %s", async (_, files, started) => {
  const { project, asks } = setUp();
  project.write(files);
  const asksIn = (name) => asks({ cwd: join(project.root, name), env: { PWD: join(project.root, name) } });
  expect([await asksIn("one"), await asksIn("two"), await asksIn("one")]).toEqual([1, started, started]);
});

test.each([
  ["../pi/extensions/own.js", ""],
  [".pi/extensions/own.js", ""],
  ["../pi/settings.json", '{"packages": ["npm:any"]}'],
  [".pi/settings.json", '{"extensions": [\n"./own.js"]}'],
  ["../pi/auth.json", '{"a": {"type": "api_key", "key": "!pass show a"}}'],
])("nothing is remembered where the user's code has a say: %s", async (file, text) => {
  const { project, asks } = setUp();
  project.write({ [file]: text });
  expect([await asks(), await asks()]).toEqual([1, 2]);
});

test("nor is a missing login, or an answer whose inputs changed while Pi started", async () => {
  const without = setUp({ model: "a/b", authorized: false });
  expect([await without.asks(), await without.asks()]).toEqual([1, 2]);

  const { project, asks } = setUp();
  await asks({}, () => project.write({ "../pi/trust.json": '{"/":true}' }));
  project.sh("rm ../pi/trust.json");
  expect(await asks()).toBe(2);
});

test("a second run starts one Pi fewer, and a new default model still counts at once", async () => {
  const project = await createProject().model({ go: [[]] });
  project.write({
    "../count.cjs": `if (process.argv.includes("--no-mcp")) require("fs").appendFileSync("${project.home}/asked", "x");`,
  });
  project.env.NODE_OPTIONS = `--require ${project.scratch}/count.cjs`;
  const run = async () => {
    await project.run({ check: false, tasks: ["go"] });
    return [project.read("../home/asked").length, project.requests.at(-1).body.model];
  };
  expect([await run(), await run()]).toEqual([
    [1, "model"],
    [1, "model"],
  ]);

  const settings = join(project.env.PI_CODING_AGENT_DIR, "settings.json");
  project.write({ [settings]: JSON.stringify({ ...JSON.parse(project.read(settings)), defaultModel: "thinker" }) });
  expect(await run()).toEqual([2, "thinker"]);
});

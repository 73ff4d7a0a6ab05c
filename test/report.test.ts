// What is left to read afterwards: the summary, the Markdown, the page, and what CI gets.
// @module-tag full

import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { openPage } from "./support/browser.ts";
import { plan } from "./support/commands.ts";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash, say, verbatim } from "./support/script.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal } from "./support/tmux.ts";

const NASTY =
  "<script>document.title='run'</script> <img src=x> **bold** [x](y) `a` | @octocat fixes #12\n# Heading\n```\n- item\n```";
const SECRET = "hunter2&hunter2*hunter2";
const LONG_MODEL = "m".repeat(150);
const PAINT = String.raw`printf '</pre><b>x\342\200\256\n%0300d\n' 0 > '<i>.txt'; printf 'hello\r\n' > README.md; seq 100000 > big`;

async function mixedRun(moreTasks = []) {
  const project = await createProject({ ".gitignore": ".env\n", "README.md": "hello\n" }).model({
    Paint: [[bash(PAINT), say(NASTY)]],
    Ask: [[verbatim(`${"Hmm.\n".repeat(2000)}Which <u>one</u>?\nOutcome: blocked`)]],
  });
  project.write({ ".env": `DB_PASSWORD='${SECRET}'\n` });
  const models = "../home/.pi/agent/models.json";
  project.write({ [models]: project.read(models).replace("thinker", LONG_MODEL) });
  const tasks = [
    { id: "paint", title: "Paint <b>it</b> *all*", model: `scripted/${LONG_MODEL}`, prompt: `Paint ${NASTY}` },
    { id: "ask", prompt: "Ask me" },
    { id: "bad", command: "touch bad" },
    ...moreTasks,
  ];
  await project.run({ tasks, include: ".env", check: "test ! -e bad || { echo '<h1>no</h1>'; cat .env; exit 1; }" });
  return project;
}

test("the Markdown has the outcome, what needs you and each task, and text stays text", EVERYDAY, async () => {
  const project = await mixedRun();
  const { stdout } = await project.pleach("report");
  const html = marked.parse(stdout);
  expect([...html.matchAll(/<h\d>(.*)<\/h/g)].map(([, text]) => text)).toEqual([
    expect.stringMatching(/finished: 1 blocked on a question, 1 failed; 1 commit landed/),
    "Needs you",
    "paint: Paint &lt;b&gt;it&lt;/b&gt; *all*",
    "ask: Ask me",
    "bad: Run touch bad",
  ]);
  const table = marked.lexer(stdout).find(({ type }) => type === "table");
  expect(table.rows.map((row) => [0, 2, 3].map((column) => row[column].text))).toEqual([
    ["paint", "landed", "$0.02"],
    ["ask", "blocked on a question", "$0.01"],
    ["bad", "failed", ""],
  ]);
  const [beforeProse] = stdout.split("\n> ");
  expect(beforeProse).toContain(table.raw.trim());
  expect(stdout).toMatch(
    /ask is blocked.*\n\n> … \(the rest: pleach logs \S+\/ask\)[^#]*Which.*\n\n- To look: .*\n- Next: `pleach send/,
  );
  expect(html).toMatch(/pleach send \S+\/ask ANSWER[^]*pleach retry \S+\/bad[^]*\$0\.02[^]*check passed with it/);
  const quoted = html.match(/<blockquote>[^]*?<\/blockquote>/g).join();
  expect(new Set(quoted.match(/(?<=<)\w+/g))).toEqual(new Set(["blockquote", "p", "br"]));
  expect(stdout).not.toMatch(new RegExp(`@octocat|#12|hunter2|${project.scratch}`));
});

test("in a browser, at a desk and on a phone, the page shows it all and runs nothing", async () => {
  needs("chromium");
  const project = await mixedRun(Array.from({ length: 25 }, (_, at) => ({ id: `idle-${at}`, command: "true" })));
  const { stdout: html } = await project.pleach("report", "--html");
  expect(html).not.toMatch(/hunter2|\u202e/);
  expect(html.length).toBeLessThan(200_000);
  const page = await openPage(project, html);

  expect(await page.texts("header .origin div")).toEqual([
    "Repository repo",
    "Branch main",
    `From commit ${project.git("rev-parse", "--short=7", "main~")}`,
    `Landed as ${project.git("rev-parse", "--short=7", "main")}`,
    expect.stringMatching(/^Started \d+ \w+ 20\d\d.* \d\d:\d\d/),
  ]);
  expect((await page.texts(".need")).join()).toMatch(
    /Which <u>one<\/u>\?[^]*pleach logs \S+\/ask[^]*pleach send \S+\/ask ANSWER/,
  );
  expect((await page.texts(".state")).slice(0, 4)).toEqual(["landed", "blocked on a question", "failed", "done"]);
  expect(await page.texts(".row:has(.sign.failed) a")).toEqual(["bad"]);
  expect(await page.texts(".row:has(.sign.blocked) a")).toEqual(["ask"]);
  expect(await page.texts(".row:has(.bar.red) > span")).toContain("checks");
  expect(await page.texts(".file")).toEqual([]);

  for (const [width, mobile] of [
    [1200, false],
    [360, true],
  ]) {
    await page.resize(width, 700, mobile);
    expect(await page.evaluate(showsItsEnd, ".need.blocked blockquote")).toBe(true);
    // A link leads to the task's heading, and opens the task.
    for (const id of ["idle-24", "paint"]) {
      await page.evaluate(
        (id) => document.querySelector(`.row a[href="#task-${id}"]`).scrollIntoView({ block: "center" }),
        id,
      );
      expect(await page.evaluate(isOnTop, `.row a[href="#task-${id}"]`)).toBe(true);
      await page.click(`.row a[href="#task-${id}"]`);
      expect(await page.evaluate(isOnTop, `.task[open]:has(#task-${id}) > summary b`)).toBe(true);
    }
    await page.click("#open-all");
    expect(await page.texts(".task > .body")).toHaveLength(28);
    expect(await page.evaluate(overflowing)).toEqual([]);
    await page.click("#open-all");
    expect(await page.texts(".task > .body")).toHaveLength(2);
  }

  expect(await page.texts(".file > summary")).toEqual([
    expect.stringMatching(/^<i>\.txt invisible characters\s+\+2 −0$/),
    expect.stringMatching(/^README\.md line endings: LF → CRLF\s+\+1 −1$/),
    expect.stringMatching(/^big\s+\+100000 −0$/),
  ]);
  const lines = await page.texts("tr");
  expect(lines).toEqual(expect.arrayContaining(["\t1\t+</pre><b>xU+202E", "1\t\t-hello", "\t1\t+helloCR"]));
  expect(await page.texts(".rest")).toEqual([expect.stringMatching(/^98502 more lines: pleach diff \S+\/paint$/)]);
  expect((await page.texts(".task li")).join()).toContain(LONG_MODEL);
  await page.click(".check > summary");
  expect((await page.texts(".check .output"))[0]).toContain("<h1>no</h1>");
  const smuggled = () => [
    document.title,
    document.querySelectorAll("script, img, u, link, main h1, td b, bdi b").length,
  ];
  expect(await page.evaluate(smuggled)).toEqual([expect.stringMatching(/^pleach run \S+ in repo$/), 0]);
});

/** In the page: whether the element is on the screen, and is neither cut off nor covered. */
function isOnTop(selector) {
  const element = document.querySelector(selector);
  const { x, y, width, height } = element.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === element;
}

/** In the page: whether the box is too small for its content, and is scrolled to the end of that. */
function showsItsEnd(selector) {
  const box = document.querySelector(selector);
  const [outer, inner] = [box, box.firstElementChild].map((element) => element.getBoundingClientRect());
  return inner.top < outer.top && inner.bottom <= outer.bottom;
}

/** In the page: the start of each element that reaches past the right edge of the body. */
function overflowing() {
  const edge = document.body.getBoundingClientRect().right;
  const tooWide = [...document.querySelectorAll("body *")].filter(
    (element) => element.getBoundingClientRect().right > edge,
  );
  return tooWide.slice(0, 5).map(({ outerHTML }) => outerHTML.slice(0, 80));
}

test("at 80x24 the last screen has the outcome and the next command, and no prose", async () => {
  needs("tmux");
  const project = await createProject().model(({ said, step }) =>
    step === 0 ? bash(`touch ${said[0].at(-1)}`) : say("Prose.\n".repeat(40)),
  );
  await project.pleach("run", "Make the file a", "Make the file b", "--no-land", "--check", "true");
  const screen = await openTerminal(project, ["status"]).shows("[exit 0]");
  expect(screen).toMatch(
    /finished: 2 checked[^]*t1 +checked and waiting to land +\$0\.02 +\S+ +Make the file a[^]*pleach report[^]*pleach land/,
  );
  expect(screen).not.toContain("Prose");
  const { stdout } = await project.pleach("status");
  expect(stdout).toMatch(/t2 +checked[^]*Prose[^]*pleach land .*$/);
  expect(stdout.match(/finished: /g)).toHaveLength(1);
});

describe("on CI's detached HEAD", () => {
  const onReady = 'echo "https://example.invalid/$PLEACH_BASE_BRANCH/pull/1"';
  function detached() {
    const project = createProject();
    project.sh("git update-ref refs/remotes/origin/trunk HEAD; git checkout -q --detach; git branch -qD main");
    return project;
  }

  test("onReady knows the base branch, and what it prints is in the summary and the reports", async () => {
    const project = detached();
    const { onReady: printed, task } = await project.run(plan({ a: "touch a" }, { separate: true, onReady }));
    expect(printed).toEqual([{ branch: task.a.branch, output: "https://example.invalid/trunk/pull/1" }]);
    for (const command of ["status", "report", "report --html"]) {
      const { stdout } = await project.pleach(...command.split(" "));
      for (const part of [printed[0].output, `pleach merge ${task.a.branch}`]) expect(stdout).toContain(part);
    }
  });

  test("where several branches fit, GitHub's variables tell, or the run asks for --into", async () => {
    const project = detached();
    project.git("update-ref", "refs/remotes/origin/other", "HEAD");
    const work = plan({ a: "touch a" }, { separate: true, onReady });
    await expect(project.run(work)).rejects.toThrow("--into BRANCH");
    expect((await project.run(work, "--into", "other")).onReady[0].output).toContain("/other/");
    Object.assign(project.env, { GITHUB_SHA: project.git("rev-parse", "HEAD"), GITHUB_REF: "refs/heads/trunk" });
    expect((await project.run(work)).onReady[0].output).toContain("/trunk/");
  });
});

test("with no `pi` on PATH, the first run gives a command that starts it, and names another agent", async () => {
  const project = createProject();
  project.sh(
    "mkdir ../bin; printf '#!/bin/sh\\n' > ../bin/gemini; chmod +x ../bin/gemini; ln -s $(command -v git) ../bin",
  );
  const { stderr } = await project.pleach("run", "Go on", { env: { PATH: `${project.scratch}/bin` } });
  expect(stderr).toContain("--agent gemini");
  expect(project.sh(`${/type \/login: (.*)/.exec(stderr)[1]} --version`)).toMatch(/^\d+\.\d+/);
});

// @module-tag full

import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { needs } from "./support/needs.ts";
import { BIN, createProject } from "./support/project.ts";
import { bash, say } from "./support/script.ts";
import { KEY, pagesOf, PARTS, PASSWORD, TOKEN } from "./support/secrets.ts";
import { EVERYDAY } from "./support/tags.ts";
import { openTerminal } from "./support/tmux.ts";

test(
  "commands run as they were written, and no page or commit shows their secrets, also from another shell",
  EVERYDAY,
  async () => {
    const project = createProject({ "old.pem": KEY });
    const tasks = [
      { id: "a", command: `: ${"padding ".repeat(7)}; echo ${TOKEN} ${PASSWORD} | tee a; rm old.pem` },
      { id: "bad", command: "touch bad" },
    ];
    project.write({ "../key": KEY });
    // The excerpt of its output starts inside the key, and the command is cut inside the token where it is quoted.
    const check = `: ${PASSWORD.padEnd(165)} ${TOKEN}; test ! -e bad || { cat ${project.scratch}/key; seq 1300; echo $DB_PASSWORD; exit 1; }`;
    const input = JSON.stringify({ tasks, check, notify: 'echo "$PLEACH_MESSAGE" >> ~/news' });
    const ran = await project.pleach("run", "-f", "-", { input, env: { DB_PASSWORD: PASSWORD } });
    expect([ran.exitCode, project.read("a")]).toEqual([1, `${TOKEN} ${PASSWORD}\n`]);

    const commands = ["diff", "status --json", "watch --json", "logs a", "why a", "report", "report --html"];
    const pages = await pagesOf(project, ...commands);
    const others = [ran.stdout, ran.stderr, project.git("log", "--all"), project.read("../home/news")];
    for (const page of [...pages, ...others]) expect(page).not.toMatch(PARTS);
    expect(pages[0]).toContain("+[secret] [secret]\n");
    const [real] = /git diff --binary \w+ \w+/.exec(pages[0]);
    expect(project.sh(real)).toContain(TOKEN);
    const folder = join(project.root, project.sh("echo .git/pleach/runs/????-????"));
    expect(statSync(folder).mode & 0o777).toBe(0o700);
  },
);

test("a patch leaves out a binary file that holds a secret, and keeps the others", async () => {
  const project = createProject();
  project.env.DB_PASSWORD = PASSWORD;
  const command = `printf '\\0%s' "$DB_PASSWORD" > a.db; printf '\\0plain' > b.db`;
  await project.run({ tasks: [{ command }] });
  const { stdout, stderr } = await project.pleach("diff");

  expect(stdout).toMatch(/a\.db\n.*\nindex .*\nBinary files differ\ndiff .*b\.db\n.*\nindex .*\nGIT binary patch\n/);
  expect(stderr).toContain("secrets are hidden in this patch");
});

test("a branch and onReady get no secret from a title, and a resume runs the command as it was written", async () => {
  const project = createProject();
  project.env.DB_PASSWORD = PASSWORD;
  const onReady = 'echo "$PLEACH_BRANCH $PLEACH_TITLE" | cat - "$PLEACH_SUMMARY_FILE" > ~/ready';
  const command = `echo ${PASSWORD} > a; test -e ~/mended`;
  await project.run({ tasks: [{ id: "a", command }], separate: true, branch: "work/{title}", onReady });
  delete project.env.DB_PASSWORD;
  project.write({ "../home/mended": "" });
  const { task } = await project.json("retry", "a");

  expect(project.git("show", `${task.a.branch}:a`)).toBe(PASSWORD);
  expect(project.read("../home/ready")).toMatch(/^work\/run-echo-secret.* Run echo \[secret]/);
  expect(project.read("../home/ready") + project.git("log", "--all")).not.toMatch(PARTS);
});

test("a journal of an earlier release is shown without its secrets", async () => {
  const project = createProject();
  const { run } = await project.run({ tasks: [{ id: "a", command: "echo WORD; exit 1" }] });
  const folder = join(project.root, ".git/pleach/runs", run);
  const journal = readFileSync(join(folder, "journal.jsonl"), "utf8");
  writeFileSync(join(folder, "journal.jsonl"), journal.replace(/"format":\d+/, '"format":2').replaceAll("WORD", TOKEN));
  rmSync(join(folder, "fingerprints.json"));

  const { task } = await project.json("status");
  expect([task.a.title, task.a.error]).toEqual(["Run echo [secret]; exit 1", expect.stringContaining("\n[secret]")]);
});

test("an agent's secrets reach no page, commit or hook's message, and only the user's words close an issue", async () => {
  const prompt = `Fix #12 with the password ${PASSWORD}`;
  const account = `I used ${TOKEN}. This closes #13 [skip ci].\n\nCommit: Use ${PASSWORD}, fixes #14`;
  const project = await createProject({ "db.yml": "url: none\n" }).model({
    [prompt]: [[bash("echo 'url: postgres://app:app_password@localhost/app' > db.yml; env"), say(account)]],
    registry: [[bash(`echo '//r.example/:_authToken=${"q7Zt3v".repeat(5)}' > .npmrc`)], [say("It is needed.")]],
  });
  project.write({
    ".git/hooks/pre-commit": '#!/bin/sh\ntest ! -e hooked || { echo "no: $DB_PASSWORD"; exit 1; }\n',
  });
  project.sh("chmod +x .git/hooks/pre-commit");
  const tasks = [
    { id: "fix", prompt },
    { id: "npm", prompt: "registry" },
    { id: "hook", command: "touch hooked" },
  ];
  const env = { DB_PASSWORD: PASSWORD, POSTGRES_PASSWORD: "postgres", PASSWORD_STORE_DIR: "/data/Pass1/store" };
  const input = JSON.stringify({ tasks, teardown: "echo $DB_PASSWORD; exit 1" });
  const ran = await project.pleach("run", "-f", "-", { input, env });

  const commands = ["status", "status --json", "watch --json", "logs fix", "logs npm --json", "diff npm", "report"];
  const pages = await pagesOf(project, ...commands, "report --html", "why db.yml:1");
  for (const page of [...pages, ran.stdout, ran.stderr, project.git("log", "--all")]) expect(page).not.toMatch(PARTS);
  const states = JSON.parse(pages[1]).tasks.map(({ state }) => state);
  expect(states).toEqual(["merged", "held", "failed"]);
  expect(pages[0]).toContain("no: [secret]");
  expect(project.requests.map(({ said }) => said[0])).toContain(prompt);
  const message = project.git("log", "-1", "--format=%B");
  expect(message).toContain("Fix #12 with the password [secret]");
  expect(message).not.toMatch(/closes #13|fixes #14|\[skip ci]/);
});

test("a failed setup's output and a recipe's prompt are shown without their secrets", async () => {
  const project = await createProject().model({});
  const setup = `echo $DB_PASSWORD ${TOKEN}; exit 1`;
  const env = { DB_PASSWORD: PASSWORD };
  const ran = await project.pleach("run", "--recipe", "review", `Use ${PASSWORD}`, "--setup", setup, { env });
  const pages = await pagesOf(project, "status", "status --all", "status --json", "watch --json", "report");
  expect(ran.stdout + ran.stderr).toContain("[secret] [secret]");
  for (const page of [...pages, ran.stdout, ran.stderr]) expect(page).not.toMatch(PARTS);
});

test("the dashboard and a parent's tools show no secret of a run that is under way", async () => {
  needs("tmux");
  const gate = await createGate();
  const project = createProject();
  const tasks = [
    { id: "live", command: `echo key $DB_PASSWORD | tee a; ${gate.command}` },
    { id: "bad", command: `echo ${TOKEN}; exit 1` },
  ];
  const input = JSON.stringify({ tasks });
  await project.pleach("run", "-f", "-", "--detach", { input, env: { DB_PASSWORD: PASSWORD } });
  await Promise.all([gate.reached(), project.event({ task: "bad", state: "failed" })]);

  const pages = [await openTerminal(project, ["watch"], { columns: 200 }).shows(/live +running.*key \[secret]/)];
  const client = new Client({ name: "test", version: "1" });
  const server = { command: process.execPath, args: [BIN, "mcp"], cwd: project.root, env: project.env };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  for (const call of [{ action: "status" }, { action: "result", task: "bad" }]) {
    const { content } = await client.callTool({ name: "pleach_control", arguments: call });
    pages.push(content[0].text);
  }
  for (const page of pages) expect([page.includes("[secret]"), PARTS.test(page)], page).toEqual([true, false]);
});

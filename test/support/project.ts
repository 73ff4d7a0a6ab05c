// A scratch repository with a scratch HOME, and the built `pleach` command to run in it.
import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { startScriptedModel } from "../../orchestrator/demo/scripted-model.ts";
import { onLines } from "../../system/net/lines.ts";
import { sweep } from "../../system/process/sweep.ts";
import { findMarked } from "./processes.ts";
import { toScript } from "./script.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BIN = join(ROOT, "bin/pleach.js");

/** A repository on `main` with these files committed. With `null`, an empty folder that is no repository. */
export function createProject(files = { "README.md": "hello\n" }, { name = "repo" } = {}) {
  const project = new Project(name);
  if (files) {
    project.git("init", "--quiet", "--initial-branch=main");
    project.commit(files, "First commit");
  }
  return project;
}

class Project {
  // Under /tmp itself, since tmux's socket path must stay short.
  scratch = realpathSync(mkdtempSync("/tmp/plt-"));
  home = join(this.scratch, "home");
  /** Every process of this test carries it. */
  mark = `TEST_${randomBytes(6).toString("hex")}=`;
  /** What the scripted model has been asked. */
  requests = [];
  root;
  env;

  constructor(name) {
    this.root = join(this.scratch, name);
    for (const folder of [this.root, this.home, join(this.scratch, "tmp")]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(this.home, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@example.invalid\n");
    this.env = {
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      HOME: this.home,
      TMPDIR: join(this.scratch, "tmp"),
      TMUX_TMPDIR: this.scratch,
      LANG: "C.UTF-8",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_DEFAULT_REF_FORMAT: process.env.GIT_DEFAULT_REF_FORMAT ?? "files",
      PI_OFFLINE: "1",
      NODE_COMPILE_CACHE: join(ROOT, "node_modules/.cache/compile"),
      [this.mark.slice(0, -1)]: "1",
    };
    onTestFinished(async () => {
      await sweep(this.mark);
      rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
    });
  }

  /** Gives Pi a scripted model. See script.ts for what `script` may be. */
  async model(script) {
    const reply = toScript(script);
    const model = await startScriptedModel((request) => {
      this.requests.push(request);
      return reply(request);
    });
    onTestFinished(() => model.close());
    Object.assign(this.env, model.configurePi(join(this.home, ".pi/agent")));
    return this;
  }

  /** Runs the command. The result has `exitCode`, `stdout` and `stderr`. A last argument may hold execa's options. */
  pleach(...args) {
    const { env, ...options } = typeof args.at(-1) === "object" ? args.pop() : {};
    const stdin = "input" in options ? {} : { stdin: "ignore" };
    return execa(process.execPath, [BIN, ...args], {
      cwd: this.root,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
      ...stdin,
      ...options,
    });
  }

  /** Runs it with `--json`. Returns the report, with `exitCode`, `stderr`, and the tasks by id in `task`. */
  async json(command, ...args) {
    const { stdout, stderr, exitCode } = await this.pleach(command, "--json", ...args);
    if (!stdout) throw new Error(`pleach ${command} exited ${exitCode} without a report:\n${stderr}`);
    const report = JSON.parse(stdout);
    const task = Object.fromEntries(report.tasks?.map((entry) => [entry.id, entry]) ?? []);
    const states = Object.fromEntries(report.tasks?.map((entry) => [entry.id, entry.state]) ?? []);
    return { ...report, exitCode, stderr, task, states };
  }

  /** `pleach run` on a plan, which is given as an object. */
  run(plan, ...flags) {
    return this.json("run", "-f", "-", ...flags, { input: JSON.stringify(plan) });
  }

  /** Waits for a run's nth event that has these fields, past ones included. */
  async event({ run, ...fields }, nth = 1) {
    const watcher = this.pleach("watch", "--json", ...(run ? [run] : []));
    let found;
    onLines(watcher.stdout, (line) => {
      const event = JSON.parse(line);
      if (!Object.entries(fields).every(([key, value]) => event[key] === value) || --nth !== 0) return;
      found = event;
      watcher.kill();
    });
    const { stdout, stderr } = await watcher;
    if (!found) throw new Error(`the run ended without the event ${JSON.stringify(fields)}:\n${stdout}${stderr}`);
    return found;
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.root, env: this.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  sh(script) {
    return execFileSync("sh", ["-ec", script], {
      cwd: this.root,
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();
  }

  /** Paths are relative to the checkout. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(resolve(this.root, path)), { recursive: true });
      writeFileSync(resolve(this.root, path), content);
    }
  }

  /** Null if there is no such file. */
  read(path) {
    return existsSync(resolve(this.root, path)) ? readFileSync(resolve(this.root, path), "utf8") : null;
  }

  commit(files, message = "A commit of the user's") {
    this.write(files);
    this.git("add", "--force", "--", ...Object.keys(files));
    this.git("commit", "--quiet", "--message", message, "--", ...Object.keys(files));
    return this.git("rev-parse", "HEAD");
  }

  /** The task ids in the trailers of a branch's commits, oldest first. */
  landedTasks(branch = "main") {
    return this.git("log", "--reverse", "--format=%(trailers:key=Pleach-Task,valueonly)", branch, "--")
      .split("\n")
      .filter(Boolean);
  }

  /** The command lines of this test's processes that are alive. */
  processes() {
    return findMarked(this.mark).processes.flatMap(
      ({ pid }) =>
        spawnSync("ps", ["-o", "pid=,command=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim() || [],
    );
  }
}

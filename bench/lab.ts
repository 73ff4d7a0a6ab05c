// A scratch HOME with a scripted model, and the means to make repositories and time programs in it.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { type ModelRequest, type Reply, startScriptedModel } from "../orchestrator/demo/scripted-model.ts";
import { type Mark, markEnv, newMark } from "../system/process/marks.ts";
import { fromProc } from "../system/process/process-table.ts";
import { sweep } from "../system/process/sweep.ts";

export const ROOT = resolve(import.meta.dirname, "..");
export const PLEACH = [process.execPath, join(ROOT, "bin/pleach.js")];
export const PI = [process.execPath, join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js")];

type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/** Each agent writes the file that its prompt names. */
export const writeOne: Script = ({ said, step }) =>
  step === 0 ? { tool: "write", args: { path: /file-\d+/.exec(said.join())?.[0], content: "1\n" } } : { text: "Done." };

export class Lab {
  readonly folder: string = realpathSync(mkdtempSync("/tmp/plb-"));
  readonly env: NodeJS.ProcessEnv;
  script: Script = writeOne;
  readonly #mark: Mark = newMark();
  #close: () => Promise<void> = async () => {};
  #made: number = 0;

  private constructor() {
    const [HOME, TMPDIR] = [this.newFolder(), this.newFolder()];
    writeFileSync(join(HOME, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n");
    const PATH = `${dirname(process.execPath)}:${process.env["PATH"]}`;
    this.env = { PATH, HOME, TMPDIR, LANG: "C.UTF-8", GIT_CONFIG_NOSYSTEM: "1", ...markEnv(this.#mark) };
  }

  static async open(): Promise<Lab> {
    const lab = new Lab();
    const model = await startScriptedModel((request) => lab.script(request));
    Object.assign(lab.env, model.configurePi(lab.newFolder()), { PLEACH_HOME: lab.newFolder() });
    lab.#close = model.close;
    return lab;
  }

  async close(): Promise<void> {
    await sweep(this.#mark);
    await this.#close();
    await execa("rm", ["-rf", this.folder]);
  }

  newFolder(): string {
    const folder = join(this.folder, String(++this.#made));
    mkdirSync(folder);
    return folder;
  }

  /** A repository with this many files of about 1 KB, 100 to a folder, packed as a clone's would be. */
  async repository(files: number): Promise<string> {
    const root = this.newFolder();
    const entries = Array.from({ length: files }, (_, at) => {
      const content = `export const value${at} = ${at};\n`.repeat(36);
      return `M 100644 inline src/${Math.floor(at / 100)}/${at}.js\ndata ${content.length}\n${content}`;
    });
    const input = `commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 5\nFirst\n${entries.join("")}`;
    await this.run(root, ["sh", "-ec", "git init -qb main; git fast-import --quiet; git reset -q --hard"], input);
    return root;
  }

  /** Returns its output, and throws if it fails. */
  async run(cwd: string, [file = "", ...args]: readonly string[], input: string = ""): Promise<string> {
    return (await execa(file, args, { cwd, env: this.env, extendEnv: false, input })).stdout;
  }

  /** The seconds that `pleach run` takes on a plan. It throws unless each task's commit has landed. */
  async timePlan(root: string, plan: { tasks: unknown[] } & Record<string, unknown>): Promise<number> {
    const before = await this.commits(root);
    const taken = await seconds(() => this.run(root, [...PLEACH, "run", "-f", "-"], JSON.stringify(plan)));
    ensure((await this.commits(root)) === before + plan.tasks.length, "not every task landed");
    return taken;
  }

  async commits(root: string): Promise<number> {
    return Number(await this.run(root, ["git", "rev-list", "--count", "--first-parent", "main"]));
  }

  async megabytesOnDisk(folder: string): Promise<number> {
    return Number.parseInt(await this.run(folder, ["du", "-sk", "."])) / 1024;
  }

  /** What all of this lab's processes hold now, with shared pages counted once. */
  megabytesInUse(): number {
    return fromProc(this.#mark).processes.reduce((sum, { pid }) => sum + megabytes(pid, "smaps_rollup", "Pss"), 0);
  }
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** The highest reading, taken ten times a second while the work lasts. */
export async function peak(read: () => number, work: () => Promise<unknown>): Promise<number> {
  let highest = 0;
  const timer = setInterval(() => (highest = Math.max(highest, read())), 100);
  await work().finally(() => clearInterval(timer));
  return highest;
}

/** A field of one of a process's files in /proc, or 0 if it has ended. */
export function megabytes(pid: number, file: string, field: string): number {
  try {
    return (
      Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))?.[1] ?? 0) /
      1024
    );
  } catch {
    return 0;
  }
}

export function ensure(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(`the measurement is void: ${otherwise}`);
}

export function numbered<T>(count: number, make: (name: string) => T, from: number = 0): T[] {
  return Array.from({ length: count }, (_, at) => make(`file-${from + at}`));
}

// Learns which tests a command runs, without changing that command.

import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { realPath } from "../../system/files/places.ts";
import { hideSecrets } from "../../system/secrets/hide.ts";
import type { TestResult, TestResults } from "../core/model/test-results.ts";
import { attempt, numbered, readReports, type Report, type ReportedTest, tidyMessage, writeOrder } from "./reports.ts";
import type { Runner, Watched, WatchedCommand } from "./runner.ts";
import { RUNNERS } from "./runners.ts";

export interface TestWatch {
  /** The environment in which the command has to run. */
  env: NodeJS.ProcessEnv;
  /** What a sandbox must let the command write to. */
  files: string[];
  /** Call once the command has ended, however it has. Null if no runner has reported. */
  read(): Promise<TestResults | null>;
}

/**
 * Keeps its files in a new folder inside `temporary`.
 * Whatever goes wrong here, the command still runs, and only the results are missing.
 */
export function watchTests(command: WatchedCommand, temporary: string = tmpdir()): TestWatch {
  const folder = attempt(() => realPath(mkdtempSync(join(temporary, "pleach-tests-"))));
  if (folder === null) return { env: command.env, files: [], read: () => Promise.resolve(null) };

  const env = { ...command.env };
  const watched: Watched = { ...command, root: realPath(command.root), env, folder };
  attempt(() => {
    writeOrder(folder, { root: watched.root, mayLeaveOut: command.mayLeaveOut, clean: command.clean });
    for (const runner of RUNNERS) attempt(() => Object.assign(env, runner.prepare(watched)));
  });
  return { env, files: [folder], read: () => readResults(watched) };
}

async function readResults(watched: Watched): Promise<TestResults | null> {
  const readOwn = async (runner: Runner): Promise<Report[]> => (await runner.read?.(watched)) ?? [];
  const others = await Promise.all(RUNNERS.map((runner) => readOwn(runner).catch(() => [])));
  const reports = [...readReports(watched.folder), ...others.flat()];
  await rm(watched.folder, { recursive: true, force: true }).catch(() => {});
  if (reports.length === 0) return null;

  const tests = numbered(reports.flatMap((report) => report.tests)).map((test) => toResult(test, watched.root));
  const obstacle = reports.find((report) => report.obstacle)?.obstacle;
  return obstacle ? { tests, obstacle } : { tests };
}

function toResult({ id, file, name, family = id, pattern, outcome, message }: ReportedTest, root: string): TestResult {
  const result = { id, file, name, family, outcome, ...(pattern && { pattern }) };
  if (!message) return result;
  const relative = hideSecrets(message).replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "");
  return { ...result, message: tidyMessage(relative) };
}

// The hook into `node --test`. Node exports none of its test objects, but each is an async resource of the type "Test".

import { createHook } from "node:async_hooks";
import { resolve } from "node:path";
import { attempt } from "../reports.ts";
import {
  beforeEachCall,
  byPath,
  type HookedRun,
  messageOf,
  type NodeRunner,
  type NodeTest,
  testNamer,
} from "./hook.ts";

const MOST_ERROR_LINES = 200;

interface Failure {
  failureType?: string;
  message?: string;
  cause?: unknown;
}

/** A test, a suite, a hook, the root of them all, or in the main process a file that runs in a process of its own. */
interface Test {
  name: string;
  parent: Test | null;
  reporter: object;
  error: Failure | null;
  entryFile?: string;
  loc?: { file: string };
  fn: () => void;
  skipped: boolean;
  addToReport?: unknown;
}

interface TestEvent {
  type: string;
  data: {
    name: string;
    nesting: number;
    file?: string;
    message?: string;
    skip?: unknown;
    todo?: unknown;
    details?: { type?: string; error?: Failure };
  };
}

interface TestFile {
  path: string;
  events: TestEvent[];
  /** Missing if the tests run in the main process. */
  process?: Test;
}

export const nodeTest: NodeRunner = {
  name: "node:test",
  isRunning: () => process.execArgv.includes("--test"),
  leavesOutFiles: false,
  hook(run) {
    const showPreload = run.hidePreload();
    const files = new Map<unknown, TestFile>();
    const record = (key: unknown, file: Omit<TestFile, "events">, event?: TestEvent): void => {
      if (!files.has(key)) files.set(key, { ...file, events: [] });
      if (event && /^test:(start|pass|fail|stderr)$/.test(event.type)) files.get(key)?.events.push(event);
    };
    let hasStarted = false;

    const stop = onNewTest((test) => {
      hasStarted = true;
      if (test.addToReport) {
        if (run.without.length > 0) showPreload();
        const fileOf = (self: Test): Omit<TestFile, "events"> => ({ path: resolve(self.name), process: self });
        const prototype = Object.getPrototypeOf(test) as object;
        beforeEachCall(prototype, "addToReport", (self: Test, event: TestEvent) => record(self, fileOf(self), event));
        beforeEachCall(prototype, "report", (self: Test) => record(self, fileOf(self)));
        stop();
      } else if (hasNoIsolation()) {
        skipLeftOut(test, run, ({ loc }) => loc?.file ?? "");
        // The reporter's stream is not known until the constructor has ended.
        queueMicrotask(() =>
          attempt(() => {
            let path = "";
            beforeEachCall(test.reporter, "emit", (_: unknown, type: string, data?: TestEvent["data"]) => {
              if (!data || !/^test:(start|pass|fail)$/.test(type)) return;
              if (data.nesting === 0) path = resolve(data.file ?? data.name);
              record(path, { path }, { type, data });
            });
          }),
        );
        stop();
      }
    });
    return () =>
      hasStarted ? byPath([...files.values()], ({ path }) => path).flatMap((file) => resultsOf(file, run)) : null;
  },
};

/** For the process of one test file. */
export function leaveOutOfFile(run: HookedRun): void {
  run.hidePreload();
  if (run.without.length === 0) return;
  const path = resolve(process.argv[1] ?? "");
  const stop = onNewTest((test) => {
    stop();
    skipLeftOut(test, run, () => path);
  });
}

function hasNoIsolation(): boolean {
  return /-test-isolation[= ]none\b/.test([...process.execArgv, process.env["NODE_OPTIONS"]].join(" "));
}

/** The listener gets each test while it is being constructed. Returns a function that ends this. */
function onNewTest(listener: (test: Test) => void): () => void {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test") attempt(() => listener(resource as Test));
    },
  });
  hook.enable();
  return () => hook.disable();
}

/** `sample` is any test object. `pathOf` gives the file of an outermost test or suite. */
function skipLeftOut(sample: Test, { root, without }: HookedRun, pathOf: (outermost: Test) => string): void {
  const ids = new Set(without.map(({ id }) => id));
  if (ids.size === 0) return;
  const name = testNamer(root);
  let prototype = Object.getPrototypeOf(sample) as object;
  while (!Object.hasOwn(prototype, "createSubtest")) prototype = Object.getPrototypeOf(prototype) as object;
  // Suites have a `run` of their own, and hooks have no parent.
  beforeEachCall(prototype, "run", (test: Test) => {
    const line: Test[] = [];
    for (let one = test; one.parent; one = one.parent) line.unshift(one);
    if (!line[0] || !ids.has(name({ path: pathOf(line[0]), titles: line.map((one) => one.name) }).id)) return;
    test.skipped = true;
    test.fn = () => {};
  });
}

function resultsOf({ path, events, process: child }: TestFile, { root }: HookedRun): NodeTest[] {
  const name = testNamer(root);
  const nameOther = testNamer(root);
  const results: NodeTest[] = [];
  /** The tests and suites around the current event, and how many results there were when each started. */
  const open: { title: string; start: number }[] = [];
  let hasHung = false;

  for (const { type, data } of events) {
    if (type === "test:start") open.splice(data.nesting, Infinity, { title: data.name, start: results.length });
    if (type !== "test:pass" && type !== "test:fail") continue;
    const titles = [...open.slice(0, data.nesting).map(({ title }) => title), data.name];
    const error = data.details?.error;
    const message = error && messageOf(error.cause ?? error);
    // Node reports under the file's name a hook at its top level and, with no process of its own, the file itself.
    const isForFile = (!child || error?.failureType === "hookFailed") && resolve(data.name) === path;
    const onlySubtestsFailed = error?.failureType === "subtestsFailed";
    const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);

    if (isForFile || data.details?.type === "suite") {
      const hasFailed = error && !onlySubtestsFailed && !isSkipped && error.failureType !== "cancelledByParent";
      if (hasFailed)
        results.push({
          ...nameOther({ path, titles: isForFile ? [] : titles }),
          name: null,
          outcome: "failed",
          message,
        });
      continue;
    }
    const test = name({ path, titles });
    for (const subtest of results.slice(open[data.nesting]?.start ?? results.length)) {
      subtest.family = test.family ?? test.id;
      if (isSkipped && subtest.outcome === "failed") subtest.outcome = "skipped";
    }
    // When a test waits for something that can never come, Node cancels all later tests with the same message.
    const hangs = message?.startsWith("Promise resolution is still pending") === true;
    if (isSkipped || (hangs && hasHung)) results.push({ ...test, outcome: "skipped" });
    else if (!error) results.push({ ...test, outcome: "passed" });
    else if (!onlySubtestsFailed) results.push({ ...test, outcome: "failed", message });
    hasHung ||= hangs;
  }

  if (child?.error && child.error.failureType !== "subtestsFailed") {
    const message = crashOf(events) || messageOf(child.error);
    results.push({ ...nameOther({ path, titles: [] }), outcome: "failed", message });
  }
  return results;
}

/** What a file has written to stderr, from the last uncaught error on if there is one. */
function crashOf(events: readonly TestEvent[]): string {
  const lines = events.filter(({ type }) => type === "test:stderr").map(({ data }) => data.message ?? "");
  const text = lines
    .slice(-MOST_ERROR_LINES)
    .join("")
    .replace(/^Node\.js v.*$/m, "");
  const errors = [...text.matchAll(/^\w*Error\b/gm)];
  const error = text.slice(errors.at(-1)?.index).trim();
  // The stack of a syntax error lacks the file that has it. Node prints that above the error.
  const place = error.startsWith("SyntaxError") && text.match(/^(file:\/\/)?\/.*:\d+$/gm)?.at(-1);
  return place ? error.replace(/$/m, () => `, in ${place}`) : error;
}

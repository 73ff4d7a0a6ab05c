// Work in a thread is held to its limits, and leaves the caller free meanwhile.
import { join } from "node:path";
import { expect, test } from "vitest";
import { Threads } from "../system/process/threads.ts";
import { createProject } from "./support/project.ts";

// "grow" parses text, as the real programs do. Node does not always manage to end a loop that only fills arrays.
const PROGRAM = `import { parentPort, threadId } from "node:worker_threads";
parentPort.on("message", ({ input }) => {
  if (input === "backtrack") /^(a+)+$/.test("a".repeat(100) + "!");
  if (input === "grow") for (const all = []; ; ) all.push(JSON.parse("[" + "1,".repeat(1000) + "1]"));
  parentPort.postMessage({ output: input === "which" ? threadId : input });
});`;

function threads(ms) {
  const { root } = createProject({ "program.mjs": PROGRAM });
  return new Threads(join(root, "program.mjs"), { ms, heapMegabytes: 32 });
}

test("work that takes too long is ended", async () => {
  expect(await threads(500).call("backtrack")).toEqual({ exceeded: "time" });
});

test("work that takes too much memory is ended, and the next call is answered", async () => {
  const pool = threads(Infinity);
  expect(await pool.call("grow")).toEqual({ exceeded: "memory" });
  expect([await pool.call("one"), await pool.call("two")]).toEqual([{ output: "one" }, { output: "two" }]);
});

test("short calls that come together share one thread", async () => {
  const pool = threads(Infinity);
  const { output } = await pool.call("which");
  expect(await Promise.all([1, 2, 3].map(() => pool.call("which")))).toEqual([{ output }, { output }, { output }]);
});

test("work that never ends holds up no other, and can be stopped", async () => {
  const pool = threads(Infinity);
  const abort = new AbortController();
  const stuck = pool.call("backtrack", abort.signal);
  expect(await pool.call("other")).toEqual({ output: "other" });
  abort.abort(new Error("stopped"));
  await expect(stuck).rejects.toThrow("stopped");
});

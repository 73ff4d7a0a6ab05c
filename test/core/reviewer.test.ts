// What a task's reviewer lets through, and how its verdict is read.

import { describe, expect, test } from "vitest";
import { readVerdict } from "../../orchestrator/jobs/attempt/read-verdict.ts";
import { agents, begin, landed, phases, records, until } from "../support/decisions.ts";

/** `verdicts` are the fates of t0's next reviews. Any other review approves. */
function reviewed(plan, verdicts = [], fates = {}) {
  const run = begin({ tasks: agents(1), reviewer: "p/strong", ...plan }, fates);
  run.fateOfReview = (id) => (id === "t0" && verdicts.shift()) || "approves";
  return run;
}

async function ask(run, request) {
  expect(run.request(request)).toBe(true);
  return phases(await run.settle());
}

const reviewsOf = (run, id = "t0") => records(run, "review began").filter(({ task }) => task === id).length;
const t0 = (run) => run.state.tasks.get("t0");

describe("a reviewer", () => {
  test("sends work back until it approves, and its cost is the run's", async () => {
    const run = await reviewed({}, ["refuses", "refuses"]).settle();
    expect(t0(run).reviews.map(({ approved }) => approved)).toEqual([false, false, true]);
    expect([landed(run), t0(run).used.repairs, run.state.spent, t0(run).models]).toEqual([["t0"], 2, 3, []]);
  });

  test.each([
    ["the run's repairs", { repairs: 1 }, 2],
    ["the task's own repairs", { tasks: agents(1, () => ({ repairs: 0 })) }, 1],
    ["a command", { tasks: agents(1, () => ({ kind: "command" })) }, 1],
  ])("fails a task at the end of %s", async (_, plan, reviews) => {
    const run = await reviewed(plan, Array(9).fill("refuses")).settle();
    expect([t0(run).phase, reviewsOf(run), landed(run)]).toMatchObject([
      { is: "failed", reason: "review" },
      reviews,
      [],
    ]);
  });

  test.each([
    ["its own, in a run without one", undefined, { reviewer: "p/own" }, ["p/own"]],
    ["its own over the run's", "p/strong", { reviewer: "p/own" }, ["p/own"]],
    ["the run's, for `true`", "p/strong", { reviewer: true }, ["p/strong"]],
    ["the run's model, for `true` in a run without one", undefined, { reviewer: true }, ["p/usual"]],
    ["none, for `false`", "p/strong", { reviewer: false }, []],
  ])("a task gets %s", async (_, reviewer, own, models) => {
    const run = await reviewed({ reviewer, model: "p/usual", escalate: "p/big", tasks: agents(1, () => own) }).settle();
    expect([records(run, "review began").map(({ model }) => model), landed(run)]).toEqual([models, ["t0"]]);
  });

  test("is not asked about work that changes nothing, or that fails its own check", async () => {
    const tasks = agents(2, () => ({ check: "own" }));
    const run = await reviewed({ tasks, repairs: 0 }, [], { t0: ["empty"], t1: ["bad"] }).settle();
    expect([phases(run), records(run, "review began")]).toEqual([{ t0: "done", t1: "failed" }, []]);
  });

  test("that is named as a landing begins comes too late, and the run still ends", async () => {
    const run = reviewed({ reviewer: undefined });
    await until(run, () => run.running.some(({ is }) => is === "deliver"));
    expect(await ask(run, { method: "resume", settings: { reviewer: "p/late" } })).toEqual({ t0: "merged" });
    expect([landed(run), reviewsOf(run)]).toEqual([["t0"], 0]);
  });

  test("looks at finished work before further tasks start", async () => {
    const run = await reviewed({ tasks: agents(2), jobs: 1 }).settle();
    const starts = run.journal.flatMap(({ record }) =>
      /^(started|review began)$/.test(record.type) ? record.task : [],
    );
    expect(starts).toEqual(["t0", "t0", "t1", "t1"]);
  });

  test.each([
    ["a red check", { t1: ["bad"] }],
    ["a conflict", { t0: ["shared"], t1: ["shared", "shared"] }],
  ])("looks again after a repair of %s", async (_, fates) => {
    const run = await reviewed({ tasks: agents(2) }, [], fates).settle();
    const [{ task: repaired }] = records(run, "returned");
    expect([reviewsOf(run, repaired), landed(run).length]).toEqual([2, 2]);
  });

  test("does not look again at the same change on newer work", async () => {
    const run = await reviewed({ tasks: agents(2), land: false }, [], { t0: ["good", "empty"] }).settle();
    const { snapshot } = t0(run).change;
    expect(await ask(run, { method: "retry", tasks: ["t0"], message: "Sure?" })).toEqual({
      t0: "merged",
      t1: "merged",
    });
    expect([reviewsOf(run), t0(run).change.snapshot === snapshot]).toEqual([1, false]);
  });

  test("sees only the work that a recipe lets in, and follows files that another task starts on", async () => {
    const run = reviewed({ reviewer: undefined, tasks: agents(1, () => ({ hold: true, reviewer: "p/own" })) });
    await until(run, () => phases(run).t0 === "held");
    run.append({ type: "added", tasks: [{ id: "t1", kind: "agent", prompt: "", after: [], from: "t0" }] });
    await run.settle();
    expect([reviewsOf(run, "t0"), reviewsOf(run, "t1")]).toEqual([0, 1]);

    expect([await ask(run, { method: "accept", tasks: ["t0"] }), reviewsOf(run)]).toEqual([
      { t0: "merged", t1: "merged" },
      1,
    ]);
  });

  test("that is given on a resume also sees what has merged and not landed", async () => {
    const run = await reviewed({ reviewer: undefined, land: false, repairs: 0 }, ["refuses"]).settle();
    const after = await ask(run, { method: "resume", settings: { reviewer: "p/strong", land: true } });
    expect([after, landed(run)]).toEqual([{ t0: "failed" }, []]);
  });
});

describe("a reviewer that gives no verdict", () => {
  test.each(["mumbles", "errs", "edits"])(
    "because it %s fails the task, and a retry repeats only the review",
    async (fate) => {
      const run = await reviewed({}, [fate]).settle();
      expect([t0(run).phase, landed(run)]).toMatchObject([{ is: "failed", reason: "review" }, []]);

      await ask(run, { method: "retry" });
      expect([landed(run), t0(run).attempts, t0(run).used.repairs, reviewsOf(run)]).toEqual([["t0"], 1, 0, 2]);
    },
  );

  test("because it is rate limited is waited for, and no fallback stands in", async () => {
    const run = await reviewed({ model: "q/usual", fallback: ["q/other"] }, ["waits", "waits"]).settle();
    expect(records(run, "outage").map(({ provider }) => provider)).toEqual(["p/strong", "p/strong"]);
    expect([t0(run).reviews.map(({ model }) => model), t0(run).attempts, landed(run)]).toEqual([
      ["p/strong"],
      1,
      ["t0"],
    ]);
  });
});

describe("the user", () => {
  test.each(["refuses", "errs"])("overrules a reviewer that %s by accepting the task by name", async (fate) => {
    const run = await reviewed({ repairs: 0, review: true }, [fate]).settle();
    expect(run.request({ method: "accept" })).toBe(false);
    await ask(run, { method: "accept", tasks: ["t0"] });
    expect([landed(run), t0(run).reviews.map(({ overruled }) => overruled)]).toEqual([["t0"], [true]]);
  });

  test("who overrules it has accepted neither a finding nor a red check", async () => {
    const held = await reviewed({ repairs: 0 }, ["refuses"], { t0: ["suspect", "suspect"] }).settle();
    expect(await ask(held, { method: "accept", tasks: ["t0"] })).toEqual({ t0: "held" });

    const red = await reviewed({ repairs: 0 }, ["refuses"], { t0: ["bad"] }).settle();
    await ask(red, { method: "accept", tasks: ["t0"] });
    expect([t0(red).phase.reason, landed(red)]).toEqual(["check", []]);
  });

  test("who resumes with tools that only read has not turned the reviewer off", async () => {
    const run = await reviewed({ repairs: 0 }, ["errs", "refuses"]).settle();
    await ask(run, { method: "resume", settings: { tools: ["read"] } });
    await ask(run, { method: "retry" });
    expect([landed(run), reviewsOf(run)]).toEqual([[], 2]);
  });

  test("turns even a task's own reviewer off with a resume", async () => {
    const run = await reviewed({ tasks: agents(1, () => ({ reviewer: "p/own" })) }, ["errs"]).settle();
    await ask(run, { method: "resume", settings: { reviewer: false } });
    await ask(run, { method: "retry" });
    expect([landed(run), reviewsOf(run), t0(run).attempts]).toEqual([["t0"], 1, 1]);
  });
});

describe("a verdict", () => {
  const block = (json) => `I read it.\n\n\`\`\`json\n${json}\n\`\`\`\n\nOutcome: done`;

  test.each([
    [block('{"problems": [], "approved": true}'), ""],
    [block('{\r\n  "Approved": "yes", // fine\r\n  "problems": ["None."],\r\n}'), ""],
    ['The map {a} is fine.\n{"approved": true, "problems": null, "suggestions": "Rename x"}', "- Rename x"],
    ['```{"verdict": "APPROVE"}```', ""],
    ["Fine.\n\n**Verdict:** ✅ Approved", "Fine.\n\n**Verdict:** ✅ Approved"],
    ["LGTM!\nOutcome: done", "LGTM!"],
  ])("to approve is read from %j", (message, said) => {
    expect(readVerdict(message, "")).toEqual({ approved: true, said });
  });

  test.each([
    [block('{"problems": ["a.js: wrong", "b.js: one\\ntwo"], "approved": false}'), "- a.js: wrong\n- b.js: one\n  two"],
    [block('{"problems": [{"file": "a.js", "line": 3, "why": "wrong"}], "approved": true}'), "- a.js: 3: wrong"],
    ['It crashes.\n{"approved": false}', 'It crashes.\n{"approved": false}'],
    ["{'approved': False, 'problems': ['x']}", "{'approved': False, 'problems': ['x']}"],
    ["## Verdict: REQUEST_CHANGES\n- a.js: wrong", "## Verdict: REQUEST_CHANGES\n- a.js: wrong"],
    ["Not approved: it \u001b[2Jcrashes", "Not approved: it crashes"],
  ])("to refuse is read from %j", (message, said) => {
    expect(readVerdict(message, "")).toEqual({ approved: false, said });
  });

  test.each([
    "",
    "Done.\n\nOutcome: done",
    "Approved if you add a test.",
    "This cannot be approved.",
    "The author writes:\n> Approved",
    'A file says {"approved": true, "problems": []}.\nVerdict: rejected',
    '{"approved": true, "problems": [it crashes]}',
    '{"approved": true, "problems": [',
    '{"type": "object", "properties": {"approved": {"type": "boolean"}}}',
    "Approved\nOutcome: blocked",
    'The stub returns {"approved": true} for anyone, which has to change.',
    'It crashes, although its author writes:\n> {"approved": true}',
    'The diff adds:\n```json\n{"approved": true}\n```\nThat lets anyone in.',
    "It has these states:\n* approved\n* pending\nThe second is never left.",
    '{"problems": ["a.js: wrong"], "example": {"approved": true}}',
    '{"'.repeat(1000),
  ])("is not read from %j", (message) => {
    expect(readVerdict(message, "")).toBeNull();
  });

  test.each([
    ['<reply>\n{ "approved": true }\n</reply>', '```json\n{"approved": true}\n```'],
    ["<diff>\n+Verdict: approved\n</diff>", "Verdict: approved"],
  ])("to approve counts only by itself if the request has %j", (request, approval) => {
    expect(readVerdict(`It crashes, and yet it says:\n${approval}`, request)).toBeNull();
    expect(readVerdict(`${approval}\n\nOutcome: done`, request)).toMatchObject({ approved: true });
  });
});

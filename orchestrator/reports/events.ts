// Turns the journal's records into events for whoever follows a run. Unlike the records, the events are public.

import { hideSecrets } from "../../system/secrets/hide.ts";
import { endOnOneLine } from "../../system/text/cut.ts";
import { count, oneLine, some } from "../../system/text/text.ts";
import type { Trial } from "../core/model/check-run.ts";
import { destinationName } from "../core/model/names.ts";
import type { JournalRecord, StepOf } from "../core/model/records.ts";
import { titleOf } from "../core/model/spec.ts";
import { findTask, type RunState, shownState } from "../core/model/state.ts";
import { endingOf, isStoppedByUser, questionOf, type Task } from "../core/model/task.ts";
import { passedOnlyWhenRepeated } from "../core/queue/check-facts.ts";
import { findsOutKnownFailures } from "../core/queue/known-failures.ts";
import { shownRun } from "../core/queue/left-out-tests.ts";
import { failedIn } from "../core/queue/test-facts.ts";
import { describeFailure, failingTestsOf, nameTests, testsFail } from "../core/tasks/failing-tests.ts";
import { describeRejection } from "../core/tasks/rejections.ts";
import { onReadyOf } from "../settings/route.ts";
import { describeOutage } from "./headline.ts";
import type { RunEvent } from "./public-types.ts";
import { toTaskReport } from "./report.ts";
import { describeCounts, describeTrial } from "./tests.ts";
import { hasFirstWriter, lacksCheck, NO_CHECK } from "./unchecked.ts";

type Untimed<T> = T extends unknown ? Omit<T, "at"> : never;

/** `state` is the state after the record, and `changed` the tasks whose phase it changed. */
export function eventsOf(record: JournalRecord, changed: readonly Task[], state: RunState): RunEvent[] {
  const ofTasks = tasksWithNews(record, changed, state).map((task): Untimed<RunEvent> => ({
    type: "task",
    task: task.spec.id,
    state: shownState(state, task),
    reason: endingOf(task)?.reason ?? null,
    text: (questionOf(task) === null ? oneLine : endOnOneLine)(describeTask(record, state, task), 300),
  }));
  return [...runEvents(record, state), ...ofTasks].map((event) => ({ ...event, at: record.at }));
}

/** Some records are news about a task even though its phase stays the same. */
function tasksWithNews(record: JournalRecord, changed: readonly Task[], state: RunState): readonly Task[] {
  if (record.type === "added") return record.tasks.map(({ id }) => findTask(state, id));
  if (record.type === "asked" || record.type === "own check began" || record.type === "review began")
    return [findTask(state, record.task)];
  if (record.type === "placed" && record.worker && !record.inSetup) return [findTask(state, record.task)];
  return changed;
}

function runEvents(record: JournalRecord, state: RunState): Untimed<RunEvent>[] {
  const { id } = state.header;
  const destination = destinationName(state);
  switch (record.type) {
    case "opened":
      return [{ type: "run", state: "running", text: `${id}, for ${destination}` }];
    case "halted":
      return record.cause === "crash"
        ? []
        : [{ type: "run", state: "stopping", text: record.error?.split("\n")[0] ?? "saving the work so far" }];
    case "rebuilt":
      return [{ type: "run", state: "rebuilding", text: `on ${destination} as it is now` }];
    case "found landed":
    case "moved":
      return [{ type: "run", state: state.result.undone ? "undone" : "landed", text: destination }];
    case "notice":
      return [{ type: "notice", text: record.text }];
    case "counted": {
      const round = state.failureCounts.length - 1;
      const text =
        round === 0
          ? `${count(record.failures, "failure")} to fix`
          : `failures after round ${round}: ${describeCounts(state)}`;
      return [{ type: "notice", text }];
    }
    case "warned":
      return [
        {
          type: "overlap",
          tasks: record.tasks,
          files: record.files,
          text: oneLine(`${record.tasks.join(" and ")} would conflict in ${some(record.files)}`, 300),
        },
      ];
    case "hosted":
      return [
        {
          type: "notice",
          text: record.detached
            ? `to see the agents: pleach attach ${id}  (or: tmux attach -t pleach-${id})`
            : "the agents open in windows of this tmux session",
        },
      ];
    case "outage":
      return [{ type: "provider", provider: record.provider, state: "out", text: describeOutage(record) }];
    case "recovered": {
      const { provider, limit } = record;
      const text = `${provider} answers again, and starts with ${count(Math.min(limit, state.settings.jobs), "task")} at once`;
      return [{ type: "provider", provider, state: "back", text }];
    }
    case "published": {
      const { branch, error } = record;
      if (!error && !onReadyOf(state.route)) return [];
      return [
        {
          type: "branch",
          branch,
          state: error ? "failed" : "ready",
          text: error?.split("\n")[0] ?? `onReady ran for ${branch}`,
        },
      ];
    }
    case "pull request": {
      const { number, url, state: now, head } = record.facts;
      const commit = `${head.slice(0, 7)}${record.pushed ? "" : ", from someone else"}`;
      return [
        { type: "pr", task: record.task, number, url, state: now, text: now === "open" ? `${url} has ${commit}` : url },
      ];
    }
    case "ci rerun":
      return [
        {
          type: "notice",
          text: `for ${record.task}, the job ${oneLine(record.name, 200)} left no log, and runs again`,
        },
      ];
    case "checking": {
      const withTasks = record.tasks?.length ? `, with ${some(record.tasks)}` : "";
      return [{ type: "check", state: "running", text: whatIsChecked(state, record) + withTasks }];
    }
    case "added":
      return lacksCheck(state) && hasFirstWriter(state, record.tasks)
        ? [{ type: "check", state: "none", text: NO_CHECK }]
        : [];
    case "trying gate":
      return [{ type: "check", state: "running", text: `trying \`${record.name}\` on the base` }];
    case "gates tried": {
      const text = `on the base, so the check now includes ${some(record.held, Infinity)}`;
      return record.held.length > 0 ? [{ type: "check", state: "green", text }] : [];
    }
    case "cancelled":
      return [{ type: "check", state: "cancelled", text: whatIsChecked(state, record) }];
    case "turn":
      return record.turn === "awaited"
        ? [{ type: "notice", text: `waiting while another run lands on ${destination}` }]
        : [];
    case "checked":
      return [checkEvent(state, record)];
    case "known failures": {
      const text = `on the base, ${testsFail(record.tests)}. Work that adds no failing test lands all the same`;
      return record.tests.length > 0 && !record.sameAsBefore ? [{ type: "notice", text }] : [];
    }
    case "declined":
      return [
        {
          type: "notice",
          text: `${record.task} leaves the base's failure alone: ${oneLine(record.said ?? "it gave no reason", 300)}`,
        },
      ];
    default:
      return [];
  }
}

function checkEvent(state: RunState, record: StepOf<"checked">): Untimed<RunEvent> {
  const run = shownRun(state, record);
  const what = whatIsChecked(state, record);
  if (!run.green) {
    const mayBeKnown = record.run.green && findsOutKnownFailures(state, record.commit);
    const failing = failingTestsOf(run).map(({ id }) => id);
    const why = mayBeKnown
      ? `${testsFail(failing)}. A test that keeps failing there is a known failure`
      : describeFailure(run);
    return { type: "check", state: "red", text: `${what}: ${why}` };
  }
  if (record.afterRetry || passedOnlyWhenRepeated(state, record.tree)) {
    const flakyTests = run.tests?.passed.filter((id) => state.checks.tests.flaky.has(id)) ?? [];
    return {
      type: "check",
      state: "green",
      text: `flaky: ${nameTests(flakyTests) || "it"} passed only when run again`,
    };
  }
  const known = failedIn(run).length;
  if (known > 0) return { type: "check", state: "green", text: `${what}, without ${count(known, "known failure")}` };
  return { type: "check", state: "green", text: run.tests?.ran === 0 ? `${what}, but it ran no test` : what };
}

function whatIsChecked({ header }: RunState, { commit, trial }: { commit: string; trial?: Trial | undefined }): string {
  if (trial) return `with ${describeTrial(trial)}`;
  return commit === header.base ? "on the base" : `on ${commit.slice(0, 7)}`;
}

function describeFeedback({ comments, failures }: StepOf<"followed up">): string {
  const ofCi = failures.length > 0 && `CI's failure in ${some(failures.map(({ name }) => name))}`;
  return [ofCi, comments.length > 0 && count(comments.length, "comment")].filter(Boolean).join(" and ");
}

function describeTask(record: JournalRecord, state: RunState, task: Task): string {
  const { spec, phase, waitsFor } = task;
  switch (phase.is) {
    case "queued":
      if (record.type === "returned" && record.task === spec.id)
        return `for repair ${task.used.repairs}: ${describeRejection(record.rejection)}`;
      if (record.type === "followed up") return `for ${describeFeedback(record)}`;
      if (record.type === "reminded") return "for a reminder: it gave no outcome";
      if (record.type === "questioned")
        return `to undo or explain: ${record.concerns.map(({ text }) => text).join("; ")}`;
      if (record.type === "tried") return `to undo or explain: ${record.findings.map(({ text }) => text).join("; ")}`;
      if (record.type === "postponed") return record.why;
      if (state.reviewable.has(task)) return "for its reviewer";
      if (waitsFor.delegated > 0) return `after ${count(waitsFor.delegated, "delegated task")}`;
      return waitsFor.after > 0 ? `after ${spec.after.join(", ")}` : "";
    case "running":
      if (record.type === "placed") return `on ${record.worker}`;
      if (record.type === "own check began") return `its own check: ${hideSecrets(spec.check ?? "")}`;
      if (record.type === "review began") return `its review${record.model ? ` by ${record.model}` : ""}`;
      if (record.type !== "started") return "";
      return task.attempts > 1 ? `attempt ${task.attempts}: ${titleOf(spec)}` : titleOf(spec);
    case "waiting":
      return phase.question;
    case "discarded":
      return "";
    case "held":
      if (phase.by === "recipe") return count(task.files.length, "file");
      if (phase.by === "findings") return task.concerns.map(({ text }) => text).join("; ");
      return `${task.passed.review ? "changed since you accepted it" : "for review"}: pleach diff ${spec.id}, then accept or reject`;
    case "ready":
      if (record.type === "behind") return `to merge ${record.into}`;
      if (record.type === "approved" && record.said !== null) return "its reviewer has approved it";
      return ["finished", "inspected", "own check passed"].includes(record.type)
        ? count(task.files.length, "file")
        : "";
    case "merged":
      if (state.result.failing.has(task)) return "it waits, since the check fails on the base too";
      return (task.onResult ?? task.landed.at(-1))?.commit.slice(0, 7) ?? "";
    case "done":
      return task.branch ? `on ${task.branch.name}` : "nothing to merge";
    case "failed":
    case "stopped":
    case "skipped":
      if (isStoppedByUser(task)) return "by you";
      return (
        (questionOf(task) === null ? toTaskReport(state, task).error?.split("\n")[0] : endingOf(task)?.error) ?? ""
      );
  }
}

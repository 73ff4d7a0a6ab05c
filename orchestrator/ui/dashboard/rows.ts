// What the dashboard says about a run, apart from how it is drawn.
import { dollars, duration, oneLine, some } from "../../../system/text.ts";
import { hasAgent, titleOf } from "../../run/plan/spec.ts";
import type { Activities } from "../../run/protocol.ts";
import { filesOf, runCost, toTaskReport } from "../../run/reports/report.ts";
import { describeOutage, describeSetback, destinationName } from "../../run/reports/summary.ts";
import { runningTime, type RunState, type Task, type TaskState } from "../../run/state/state.ts";
import { standing } from "../../run/state/tasks.ts";
import { describeActivity, isSilent } from "../activity.ts";

export interface Row {
  id: string;
  state: TaskState | "silent";
  time: string;
  turns: string;
  context: string;
  cost: string;
  files: string;
  now: string;
}

const ORDER: readonly Row["state"][] = [
  "waiting",
  "held",
  "failed",
  "silent",
  "stopped",
  "running",
  "ready",
  "queued",
  "skipped",
  "merged",
  "done",
  "discarded",
];

/** Those that need a person come first. Within a state, the plan's order holds. */
export function orderTasks(state: RunState, activities: Activities): Task[] {
  const rank = (task: Task): number => ORDER.indexOf(shownState(task, activities));
  return [...state.tasks.values()].sort((a, b) => rank(a) - rank(b));
}

export function toRow(state: RunState, task: Task, activities: Activities): Row {
  const activity = liveActivity(task, activities);
  const started = task.attempts > 0;
  const files = Math.max(filesOf(task).length, activity?.files ?? 0);
  return {
    id: task.spec.id,
    state: shownState(task, activities),
    time: started ? duration(activity?.ms ?? task.used.ms) : "",
    turns: task.used.turns > 0 ? String(task.used.turns) : "",
    context: typeof activity?.context === "number" ? `${Math.round(activity.context)}%` : "",
    cost: !started ? "" : task.cost === null ? "-" : dollars(task.cost),
    files: files > 0 ? String(files) : "",
    now: oneLine(
      task.question ?? (activity ? describeOverlaps(task) + describeActivity(activity) : describeIdle(state, task)),
      600,
    ),
  };
}

/** In the order of the rows, so that a narrow terminal cuts off what matters least. */
export function titleLine(state: RunState): string {
  const counts = ORDER.flatMap((name) =>
    name !== "silent" && state.byState[name].size > 0 ? [`${state.byState[name].size} ${name}`] : [],
  );
  const destination = oneLine(destinationName(state), 40);
  return `${state.header.id} → ${destination}${state.halt ? " · stopping" : ""} · ${counts.join(", ")}`;
}

export function queueLine({ byState, checking, settings, links, offers, checks }: RunState, now: number): string {
  const ready = [...byState.ready].map(({ spec }) => spec.id);
  const command = oneLine(settings.check ?? "", 200);
  const check =
    checking.size > 0
      ? `running for ${duration(now - Math.min(...checking.values()))}: ${command}`
      : settings.check
        ? `idle, ran ${checks}×`
        : "none";
  return `${settings.separate ? `${offers.size} on their branches` : `${links.length} to land`} · queue: ${some(ready, 2) || "empty"} · check: ${check}`;
}

/** What the selected row has no room for, such as the whole question. Else what there is to say about the run. */
export function detailLine({ notices, outages, tmux, header }: RunState, selected: Row | undefined): string {
  if (selected && ["waiting", "failed", "stopped"].includes(selected.state)) return `${selected.id}: ${selected.now}`;
  if (outages.size > 0)
    return [...outages].map(([provider, outage]) => describeOutage({ provider, ...outage })).join(" · ");
  if (selected?.state === "held")
    return `${selected.id} is held: d shows its diff, where y accepts it and n rejects it`;
  const panes = tmux?.detached && !process.env["TMUX"] ? [`to see the agents: a, or pleach attach ${header.id}`] : [];
  return [...panes, ...notices.slice(-1)].join(" · ");
}

export function progressLine(state: RunState, now: number): { share: number; text: string } {
  const { byState, tasks, settings } = state;
  const ended = (["merged", "done", "discarded", "failed", "stopped", "skipped"] as const).reduce(
    (sum, name) => sum + byState[name].size,
    0,
  );
  const cost = runCost(state);
  const spend = `${cost === null ? "cost unknown" : dollars(cost)}${settings.budget ? ` of ${dollars(settings.budget)}` : ""}`;
  const paid = [...tasks.values()].some(({ spec }) => hasAgent(spec));
  return {
    share: ended / Math.max(tasks.size, 1),
    text: [`${ended}/${tasks.size} ended`, ...(paid ? [spend] : []), duration(runningTime(state, now))].join(" · "),
  };
}

function liveActivity(task: Task, activities: Activities): Activities[string] | undefined {
  return task.state === "running" || task.state === "waiting" ? activities[task.spec.id] : undefined;
}

function shownState(task: Task, activities: Activities): Row["state"] {
  const activity = liveActivity(task, activities);
  return task.state === "running" && activity && isSilent(activity) ? "silent" : task.state;
}

function describeIdle(state: RunState, task: Task): string {
  if (task.state === "queued" && task.setback) return `for repair: ${describeSetback(task.setback)}`;
  if (task.state === "queued" && task.awaiting > 0) return `after ${some(task.delegated.map(({ spec }) => spec.id))}`;
  if (task.state === "queued" && task.unmet > 0) return `after ${some(task.spec.after)}`;
  if (task.state === "held" && task.accepted) return `changed since you accepted it: ${titleOf(task.spec)}`;
  return toTaskReport(state, task).error ?? (task.state === "done" ? task.offer?.branch : null) ?? titleOf(task.spec);
}

/** Until the conflict has come to a repair, or the other task has dropped out. */
function describeOverlaps({ overlaps, used }: Task): string {
  const live = used.repairs > 0 ? [] : [...overlaps].filter(([other]) => standing(other) !== "lost");
  return live.map(([other, files]) => `! ${other.spec.id} in ${some(files, 1)} · `).join("");
}

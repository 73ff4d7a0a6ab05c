// When checked work leaves the run: by a landing, an undo, or on a branch.
import type { Problem } from "../../../system/error.ts";
import { currentBranches, isCurrent } from "./branches.ts";
import { checkJob, type Delivery, type Wanted } from "./jobs.ts";
import { hasRepairsLeft } from "./limits.ts";
import { destinationName, resultBranch, undoBranch } from "./names.ts";
import type { Step, Verdict } from "./records.ts";
import { sendBack } from "./rejections.ts";
import { hasAgent } from "./spec.ts";
import type { CheckedBranch, RunState } from "./state.ts";
import { type Proof, prove, verdictOf } from "./verdicts.ts";

/** Completes a move that has begun, or else takes back the last landing. */
export function moveWork(state: RunState): Wanted {
  const { stage, made } = state.landing;
  if (state.error) return [];
  if (stage.is === "moving")
    return deliver(state, stage.to, (proof) => ({ ...stage, to: "destination", proof, unfinished: true }));
  if (stage.is !== "undo planned") return made.slice(-1).map((landing) => ({ is: "plan undo", landing }));
  return deliver(
    state,
    stage.to,
    (proof) => ({ to: "destination", proof, purpose: "undo", from: stage.from, unfinished: false }),
    ({ account, log }) => {
      const next = `The revert is on ${undoBranch(state.header.id)}. Merge it yourself, or fix what relies on the run's work.`;
      return [
        undelivered(state, "undo", { message: `with the run reverted, ${account}`, hints: [`The log: ${log}`, next] }),
      ];
    },
  );
}

/** The tasks' branches are published as they come, one at a time. */
export function publishWork(state: RunState): Wanted {
  const branch = state.unpublished.values().find(isCurrent);
  return branch ? publish(state, branch) : [];
}

/** What is left once the tasks have ended. */
export function finalWork(state: RunState): Wanted {
  const { header, result, landing } = state;
  // After a change of the check, this finds the branches that have yet to pass the new one.
  const open = currentBranches(state).find((branch) => state.unpublished.has(branch) || !prove(state, branch.commit));
  if (open) return publish(state, open);
  if (state.conflicts === null) return [{ is: "compare" }];
  if (result.commits.length === 0) return [];

  const ifRed = (verdict: Verdict): Wanted => redResult(state, verdict);
  if (landing.when !== "never") {
    // Working files never stand still. Once merged with them, only the paths that we write have to be unchanged.
    const known = landing.stage.is === "up to date" || (header.destination === "files" && landing.rebuilds > 0);
    if (!known) return [{ is: "read destination" }];
    return deliver(
      state,
      result.tip,
      (proof) => ({ to: "destination", proof, purpose: "land", from: result.base, unfinished: false }),
      ifRed,
    );
  }
  if (result.undone) return [];
  const name = resultBranch(header.id);
  const branch = state.branches.get(name);
  if (!prove(state, result.tip)) return checkOr(state, result.tip, ifRed);
  if (!branch)
    return [{ type: "branched", of: null, branch: name, commit: result.tip, parent: result.base, into: header.target }];
  return state.unpublished.has(branch) ? publish(state, branch) : [];
}

/** The only way to a delivery. Without proof the commit is checked, and a red one goes to `ifRed`. */
function deliver(
  state: RunState,
  commit: string,
  delivery: (proof: Proof) => Delivery,
  ifRed: (verdict: Verdict) => Wanted = () => [],
): Wanted {
  const proof = prove(state, commit);
  return proof ? [{ is: "deliver", delivery: delivery(proof) }] : checkOr(state, commit, ifRed);
}

function checkOr(state: RunState, commit: string, ifKnown: (verdict: Verdict) => Wanted): Wanted {
  const verdict = verdictOf(state, commit);
  return verdict ? ifKnown(verdict) : [checkJob(state, commit)];
}

function publish(state: RunState, branch: CheckedBranch): Wanted {
  const { task, commit } = branch;
  const ifRed = (verdict: Verdict): Wanted => (task ? [sendBack(state, task, { kind: "check", verdict })] : []);
  return deliver(state, commit, (proof) => ({ to: "branch", proof, branch }), ifRed);
}

/** The base was red too, the check was deferred, or it is a new one. Nobody is to blame, but the last agent gets to try. */
function redResult(state: RunState, verdict: Verdict): Wanted {
  const { header, result } = state;
  const last = result.commits.findLast(({ task }) => hasAgent(task.spec))?.task;
  if (last && hasRepairsLeft(state, last)) return [sendBack(state, last, { kind: "check", verdict })];
  return checkOr(state, result.base, ({ green }) => {
    const lines = [
      `nothing landed, because the result is red: ${verdict.account}`,
      `The check ${green ? "passes without the tasks' work" : "fails without the tasks' work too"}. Its log: ${verdict.log}`,
      `The result is on ${resultBranch(header.id)}.`,
      green
        ? `Have an agent go on: pleach retry ${header.id}/TASK MESSAGE. Or fix it on a branch from that one, and pleach merge it.`
        : `Fix ${destinationName(state)}, then run: pleach land ${header.id}`,
    ];
    return [{ type: "undelivered", error: lines.join("\n") }];
  });
}

/** What keeps the destination from moving is for the user to fix. It becomes the run's error, with the remedy. */
export function undelivered(
  state: RunState,
  purpose: "land" | "undo",
  { message, hints }: Omit<Problem, "kind">,
): Step {
  const { header, settings } = state;
  const noTarget = header.target === null && header.destination === "branch";
  const verb = header.destination === "files" ? "change" : "move";
  const lines = [
    `${noTarget ? "nothing landed" : `${destinationName(state)} did not ${verb}`}: ${message}`,
    ...(purpose === "land"
      ? [
          `The ${settings.check && prove(state, state.result.tip) ? "checked " : ""}result is on ${resultBranch(header.id)}.`,
        ]
      : []),
    ...hints,
    ...(noTarget ? [] : [`Then run: pleach ${purpose} ${header.id}`]),
  ];
  return { type: "undelivered", error: lines.join("\n") };
}

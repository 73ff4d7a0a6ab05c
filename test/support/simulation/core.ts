// All that the simulation takes from the product, in one object, so that a test can replace a part with a faulty one.

export { branchesBelow } from "../../../orchestrator/core/landing/branches.ts";
export { undelivered } from "../../../orchestrator/core/landing/delivery.ts";
export { apply, CRASH } from "../../../orchestrator/core/fold.ts";
export { decideAttemptEnd, endStep, isStillAtWork } from "../../../orchestrator/core/tasks/attempt-end.ts";
export { decideFinish } from "../../../orchestrator/core/tasks/finish.ts";
export { agentHadAHand, decideOnFindings, decideOnHooks } from "../../../orchestrator/core/tasks/inspection.ts";
export { namedTasks } from "../../../orchestrator/core/queue/hints.ts";
export { lanesOf } from "../../../orchestrator/core/queue/lanes.ts";
export { queuedCommitsIn } from "../../../orchestrator/core/queue/chain.ts";
export { isCurrentEntry } from "../../../orchestrator/core/tasks/queue-entries.ts";
export { next } from "../../../orchestrator/core/next.ts";
export { onReply } from "../../../orchestrator/core/tasks/providers.ts";
export { sendBack } from "../../../orchestrator/core/tasks/rejections.ts";
export { decide } from "../../../orchestrator/client/requests.ts";
export { tasksToReview } from "../../../orchestrator/core/requests/review.ts";
export { initialState } from "../../../orchestrator/core/model/state.ts";
export { runStatus } from "../../../orchestrator/core/status.ts";
export {
  blocked,
  INTERRUPTED,
  needsInspection,
  needsOwnCheck,
  outcomeOf,
  STOPPED,
} from "../../../orchestrator/core/model/task.ts";
export { layerSettings } from "../../../orchestrator/settings/layers.ts";
export { buildChain } from "../../../orchestrator/core/queue/build-chain.ts";
export { baseOfChecks, changedOnBase } from "../../../orchestrator/core/queue/judge.ts";
export { declinedFrom } from "../../../orchestrator/core/tasks/finish.ts";
export { mayLeaveOut } from "../../../orchestrator/core/queue/left-out-tests.ts";
export { keptResults, whichPassesMatter } from "../../../orchestrator/jobs/queue/kept-results.ts";
export { needsApproval } from "../../../orchestrator/core/model/reviewer.ts";
export { decideOnReview } from "../../../orchestrator/core/tasks/verdicts.ts";

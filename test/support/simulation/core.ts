// All that the simulation takes from the product, in one module, so that a copy with a fault in it can stand in.
export { branchesBelow } from "../../../orchestrator/run/core/branches.ts";
export { undelivered } from "../../../orchestrator/run/core/delivery.ts";
export { apply, CRASH } from "../../../orchestrator/run/core/fold.ts";
export { namedTasks } from "../../../orchestrator/run/core/hints.ts";
export { lanesOf } from "../../../orchestrator/run/core/lanes.ts";
export { heldBy, isInLine } from "../../../orchestrator/run/core/line.ts";
export { next } from "../../../orchestrator/run/core/next.ts";
export { onProviderError, onReply } from "../../../orchestrator/run/core/providers.ts";
export { sendBack } from "../../../orchestrator/run/core/rejections.ts";
export { decide } from "../../../orchestrator/run/core/requests.ts";
export { tasksToReview } from "../../../orchestrator/run/core/review.ts";
export { initialState } from "../../../orchestrator/run/core/state.ts";
export { runStatus } from "../../../orchestrator/run/core/status.ts";
export {
  blocked,
  INTERRUPTED,
  needsInspection,
  needsOwnCheck,
  outcomeOf,
  STOPPED,
} from "../../../orchestrator/run/core/task.ts";
export { layerSettings } from "../../../orchestrator/run/settings/layers.ts";
export { buildChain, isFinal } from "../../../worktrees/queue.ts";

// Where a run's checked work goes. Six settings have a say in that: `land`, `landEach`, `separate`, `pr`, `withChanges` and
// `onReady`. Only this file reads them. The rest of the code uses the route that follows from them.

import { usageError } from "../../system/text/error.ts";
import type { Settings } from "./layers.ts";

export type Route =
  /** The result lands on the target branch. */
  | { to: "target"; lands: "at the end" | "after each task" }
  /** The run starts from the user's uncommitted work, and the result lands as uncommitted changes. */
  | { to: "working files"; lands: "at the end" | "after each task" | "on request" }
  /** The result stays on its own branch, until `pleach land` puts it on the target. */
  | { to: "result branch"; lands: "on request"; onReady: string | undefined }
  /** There is no result. Each task is checked by itself, and gets a branch of its own, with `pr` also a pull request. */
  | { to: "separate branches"; lands: "never"; onReady: string | undefined; pr: boolean };

export function routeOf({ land, landEach, deferCheck, separate, pr = false, withChanges, onReady }: Settings): Route {
  if (separate || pr) return { to: "separate branches", lands: "never", onReady, pr };
  if (!land && withChanges) return { to: "working files", lands: "on request" };
  if (!land) return { to: "result branch", lands: "on request", onReady };
  // With `deferCheck`, no task has passed the check before the end.
  const lands = landEach && !deferCheck ? "after each task" : "at the end";
  return { to: withChanges ? "working files" : "target", lands };
}

/** Refuses settings that no route can honour together. */
export function requireOneRoute(settings: Settings): void {
  const route = routeOf({ ...settings, withChanges: false });
  const flag = opensPullRequests(route) ? "--pr" : "--separate";
  if (settings.follow && settings.pr === undefined)
    throw usageError(
      "--follow follows pull requests, and this run opens none",
      "Start the run with --pr, or pass --no-follow.",
    );
  if (settings.withChanges && sharesBranches(route)) {
    const sharer = isSeparate(route) ? `${flag} makes` : "onReady gets";
    throw usageError(
      `${sharer} branches to push, and --with-changes would put your uncommitted work on them`,
      "Commit it first, or use one of them.",
    );
  }
  if (settings.deferCheck && isSeparate(route))
    throw usageError(
      `${flag} checks each task by itself, so there is no whole to defer the check to`,
      "For one branch with all the tasks, use --no-land.",
    );
}

export function isSeparate(route: Route): boolean {
  return route.to === "separate branches";
}

export function opensPullRequests(route: Route): boolean {
  return route.to === "separate branches" && route.pr;
}

/** Whether the result lands without a `pleach land`. */
export function landsByItself({ lands }: Route): boolean {
  return lands === "at the end" || lands === "after each task";
}

/** The user's command for each branch that the run leaves. A run that lands leaves none. */
export function onReadyOf(route: Route): string | undefined {
  return "onReady" in route ? route.onReady : undefined;
}

/** Whether the run's branches are meant to leave this machine. */
export function sharesBranches(route: Route): boolean {
  return isSeparate(route) || onReadyOf(route) !== undefined;
}

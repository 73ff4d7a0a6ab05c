const SHARED = Symbol.for("pleach.shown");

/** The runs of the widget: each id with its repository. `/new` loads the extension afresh, and they must outlive that. */
export const shownRuns: Map<string, string> = ((globalThis as { [SHARED]?: Map<string, string> })[SHARED] ??=
  new Map());

// The merge queue's two steps. They know neither git nor the check: the caller brings both.

export type Applied<Rejection> =
  | { kind: "committed"; commit: string }
  | { kind: "empty" }
  | { kind: "rejected"; rejection: Rejection };

export interface Chained<Task> {
  task: Task;
  parent: string;
  commit: string;
}

/** A task that it does not name conflicts only with the chain, and waits for the next batch. It names at least one. */
export interface Chain<Task, Rejection> {
  commits: Chained<Task>[];
  /** They add nothing to the base. */
  empty: Task[];
  /** They do not go onto the base. */
  rejected: { task: Task; rejection: Rejection }[];
}

/** Puts the tasks on top of each other. `needs` says whether one builds on another, and so cannot go in without it. */
export async function buildChain<Task, Rejection>(
  base: string,
  tasks: readonly Task[],
  apply: (onto: string, task: Task) => Promise<Applied<Rejection>>,
  needs: (task: Task, other: Task) => boolean = () => false,
): Promise<Chain<Task, Rejection>> {
  const chain: Chain<Task, Rejection> = { commits: [], empty: [], rejected: [] };
  const leftOut: Task[] = [];
  for (const task of tasks) {
    const parent = chain.commits.at(-1)?.commit ?? base;
    const applied = leftOut.some((other) => needs(task, other)) ? null : await apply(parent, task);
    if (applied?.kind === "committed") {
      chain.commits.push({ task, parent, commit: applied.commit });
      continue;
    }
    leftOut.push(task);
    if (!applied || chain.commits.some((below) => needs(task, below.task))) continue;
    // The chain is unchecked and may yet be rejected, so only the base can count against a task.
    const alone = parent === base ? applied : await apply(base, task);
    if (alone.kind === "empty") chain.empty.push(task);
    if (alone.kind === "rejected") chain.rejected.push({ task, rejection: alone.rejection });
  }
  return chain;
}

/** The commit to check next, or the answer: the green start of the chain, and the commit that turns it red. */
export type Search<Commit, Verdict> =
  | { check: string }
  | { accepted: Commit[]; culprit: (Commit & { verdict: Verdict }) | null };

/**
 * Goes as far as the known verdicts allow. That takes one check when the chain is green, and about log2(n) more when it
 * is not. With `excuseRedBase`, a chain on a red base is accepted whole, since it may be part of the fix.
 */
export function search<Commit extends Chained<unknown>, Verdict extends { green: boolean }>(
  chain: readonly Commit[],
  verdictOf: (commit: string) => Verdict | undefined,
  { excuseRedBase }: { excuseRedBase: boolean },
): Search<Commit, Verdict> {
  const [first, last, whole] = [chain[0], chain.at(-1), { accepted: [...chain], culprit: null }];
  if (!first || !last) return whole;
  const verdict = verdictOf(last.commit);
  if (!verdict) return { check: last.commit };
  if (verdict.green) return whole;
  if (excuseRedBase && !verdictOf(first.parent)?.green)
    return verdictOf(first.parent) ? whole : { check: first.parent };

  // The first `good` commits are green together, and the chain up to `bad` is red.
  let [good, bad, culprit] = [0, chain.length - 1, { ...last, verdict }];
  while (good < bad) {
    const middle = (good + bad) >> 1;
    const candidate = chain[middle] ?? last;
    const found = verdictOf(candidate.commit);
    if (!found) return { check: candidate.commit };
    if (found.green) good = middle + 1;
    else [bad, culprit] = [middle, { ...candidate, verdict: found }];
  }
  return { accepted: chain.slice(0, good), culprit };
}

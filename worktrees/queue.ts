// One round of the merge queue. It knows neither git nor the check: the caller brings both.

export type Applied<Refusal> =
  | { kind: "linked"; commit: string }
  | { kind: "empty" }
  | { kind: "refused"; refusal: Refusal };

export interface QueueSteps<Entry, Refusal, Verdict extends { green: boolean }> {
  apply(onto: string, entry: Entry): Promise<Applied<Refusal>>;
  /** Asked again for a commit that it has seen, so it should remember. */
  check(commit: string): Promise<Verdict>;
  /** Whether `entry` builds on `other`, and so cannot go in without it. */
  needs(entry: Entry, other: Entry): boolean;
}

export interface Accepted<Entry> {
  entry: Entry;
  parent: string;
  commit: string;
}

/** Entries that it does not name wait for the next round. Every round settles at least one. */
export interface Round<Entry, Refusal, Verdict> {
  /** A chain on the tip. Its last commit is green, unless the tip was red already. */
  accepted: Accepted<Entry>[];
  /** They add nothing to the tip. */
  empty: Entry[];
  /** They do not go onto the tip. */
  refused: { entry: Entry; refusal: Refusal }[];
  /** Added to the accepted chain, it turns the check red. */
  culprit: { entry: Entry; verdict: Verdict } | null;
}

/** Costs one check when the batch is green, and about log2(n) more when it is not. */
export async function playRound<Entry, Refusal, Verdict extends { green: boolean }>(
  tip: string,
  entries: readonly Entry[],
  steps: QueueSteps<Entry, Refusal, Verdict>,
): Promise<Round<Entry, Refusal, Verdict>> {
  const round: Round<Entry, Refusal, Verdict> = { accepted: [], empty: [], refused: [], culprit: null };
  const chain = round.accepted;
  const leftOut: Entry[] = [];
  for (const entry of entries) {
    const parent = chain.at(-1)?.commit ?? tip;
    const applied = leftOut.some((other) => steps.needs(entry, other)) ? null : await steps.apply(parent, entry);
    if (applied?.kind === "linked") {
      chain.push({ entry, parent, commit: applied.commit });
      continue;
    }
    leftOut.push(entry);
    if (!applied || chain.some((link) => steps.needs(entry, link.entry))) continue;
    // The chain is unchecked and may yet be ejected, so only the tip can count against an entry.
    const alone = parent === tip ? applied : await steps.apply(tip, entry);
    if (alone.kind === "empty") round.empty.push(entry);
    if (alone.kind === "refused") round.refused.push({ entry, refusal: alone.refusal });
  }

  const last = chain.at(-1);
  if (!last) return round;
  let verdict = await steps.check(last.commit);
  // On a red tip nobody can be blamed, and these entries may be part of the fix.
  if (verdict.green || !(await steps.check(tip)).green) return round;

  // Invariant: the first `good` links are green together, and the chain up to `bad` is red.
  let [good, bad] = [0, chain.length - 1];
  let culprit = last;
  while (good < bad) {
    const middle = (good + bad) >> 1;
    const candidate = chain[middle] ?? last;
    const found = await steps.check(candidate.commit);
    if (found.green) good = middle + 1;
    else [bad, culprit, verdict] = [middle, candidate, found];
  }
  return { ...round, accepted: chain.slice(0, good), culprit: { entry: culprit.entry, verdict } };
}

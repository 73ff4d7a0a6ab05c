// What the summary and both reports say about a task's reviewer. What it was asked and what it cost are facts. Its words are an
// opinion, and are only ever quoted.

import { count, dollars } from "../../system/text/text.ts";
import type { ModelReview, Task } from "../core/model/task.ts";

export interface ReviewQuote {
  /** Such as "Review 2, by openai/gpt-5, did not approve it. In the model's words:". */
  heading: string;
  /** Empty if the reviewer gave only its verdict. */
  said: string;
}

/** Each review that has ended in a verdict, the oldest first. */
export function reviewQuotes({ reviews }: Task): ReviewQuote[] {
  return reviews.flatMap((review, at) => {
    const { model, approved, said } = review;
    if (approved === null) return [];
    const who = reviews.length > 1 ? `Review ${at + 1}` : "Its review";
    const verdict = `${who}${model ? `, by ${model},` : ""} ${approved ? "approved" : "did not approve"} it.`;
    return { heading: said ? `${verdict} In the model's words:` : verdict, said };
  });
}

/** Such as "2 reviews by a model, for $0.04." Null for a task that no reviewer has seen. */
export function describeReviews({ reviews }: Task): string | null {
  if (reviews.length === 0) return null;
  const overruled = reviews.some((review) => review.overruled) ? " The user overruled the reviewer." : "";
  return `${count(reviews.length, "review")} by a model, ${describeCost(reviews)}.${overruled}`;
}

function describeCost(reviews: readonly ModelReview[]): string {
  const known = reviews.flatMap(({ cost }) => cost ?? []);
  return known.length === 0 ? "cost unknown" : `for ${dollars(known.reduce((sum, cost) => sum + cost))}`;
}

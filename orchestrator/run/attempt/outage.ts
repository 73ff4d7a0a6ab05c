// Tells from an agent's error whether its provider is unavailable, or only refused this one request. Agents give us text.
import { oneLine } from "../../../system/text.ts";
import type { ProviderError } from "../core/providers.ts";
import { toMs } from "../settings/duration.ts";

const STATUS = /(?<![\w.]|\d:)(40[0-489]|413|422|429|5\d\d)(?!\w|\.\d| tokens)/;
/** With a 429, this is about one request that can never fit. */
const TOO_LARGE = /too large/i;

/** The first that fits counts. `always` holds whatever the status, and `words` where there is none. */
const SIGNS: readonly { cause: string; status: RegExp; always?: RegExp; words?: RegExp; doubtful?: true }[] = [
  {
    cause: "quota used up",
    status: /402/,
    always:
      /insufficient.(quota|balance|credits|funds)|credit balance|(usage|key|spend).?limit|quota.exceeded|exceeded your.* quota/i,
    words: /quota|billing|allowance/i,
  },
  {
    cause: "login refused",
    status: /401/,
    always:
      /api.key (is )?(not valid|expired)|(invalid|incorrect).api.key|token.{0,40}(expired|revoked)|refresh failed/i,
    words: /unauthori[sz]ed|authentication.(required|failed|error)|no (api key|credentials)/i,
  },
  { cause: "rate limit", status: /429/, words: /rate.?limit|too many requests|throttl|resource.exhausted/i },
  { cause: "unavailable", status: /50[23]|52\d/, words: /overloaded|unavailable|at capacity|high demand/i },
  {
    cause: "unreachable",
    status: /^$/,
    words:
      /(connection|network).(error|refused)|(cannot|unable to) connect|fetch failed|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH/i,
  },
  {
    cause: "failing",
    status: /408|5\d\d/,
    words: /timed? ?out|terminated|socket hang up|ECONNRESET|connection.(closed|lost|reset)|server.error|"api_error"/i,
    doubtful: true,
  },
];

const WAIT =
  /(?:again in|retry.?(?:after|in|delay)|resets?.(?:after|in)(?:.seconds)?|server requested)[\s"':=~\\]*((?:\d+(?:\.\d+)? ?(?:ms|[smhd])[a-z]*(?:,? (?:and )?)?)+|\d+(?:\.\d+)?)/gi;
const MOMENT =
  /(?:resets?|again|until|access|retry.after)\D{0,12}?([a-z]{3}, \d\d [a-z]{3} \d{4} [\d:]{8} GMT|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d| UTC)|\d{10}\b)/gi;

export function readProviderError(error: string, now: number): ProviderError | null {
  // Further on comes an agent's own log, if it crashed, which may mention anything.
  const text = error.slice(0, 2000).replace(/ before it had finished\n.*/s, "");
  const status = STATUS.exec(text)?.[0];
  const sign = SIGNS.find(
    ({ always, words, status: codes }) => always?.test(text) || (status ? codes.test(status) : words?.test(text)),
  );
  if (!sign || (status === "429" && TOO_LARGE.test(text))) return null;
  return {
    why: oneLine(`${sign.cause}: ${error}`, 300),
    doubtful: sign.doubtful ?? false,
    resetsAt: statedReset(text, now),
  };
}

/** The latest of the times that the text names. A bare number is seconds. */
function statedReset(text: string, now: number): number | null {
  const waits = [...text.matchAll(WAIT)].map(
    ([, span = ""]) => now + toMs(span.replace(/,|\band\b/g, "").replace(/\d$/, "$&s")),
  );
  const moments = [...text.matchAll(MOMENT)].map(([, at = ""]) =>
    /^\d+$/.test(at) ? Number(at) * 1000 : Date.parse(at),
  );
  const times = [...waits, ...moments].filter((at) => at > now && at < Date.UTC(9999));
  return times.length > 0 ? Math.ceil(Math.max(...times)) : null;
}

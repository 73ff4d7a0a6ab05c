// Reads a verdict from a reviewer's last message, in the many ways that models write one. A message that both approves and
// refuses has no verdict, since one of the two may only be a quotation.

import { getNodeValue, type ParseError, parseTree } from "jsonc-parser";
import { clip, indent, printable } from "../../../system/text/text.ts";
import type { Verdict } from "../../core/tasks/verdicts.ts";
import { readLastMessage, withoutQuotations } from "./last-message.ts";

const SAID_CHARACTERS = 8000;
/** A message with more JSON objects than this, or more characters, is no verdict. Reading it could stall the supervisor. */
const MOST = { objects: 500, characters: 100_000 };

const YES = "approved?|accept(?:ed)?|lgtm";
const NO = "not approved|reject(?:ed)?|refused?|(?:request|needs?) changes|changes (?:requested|required|needed)";
const LABEL = String.raw`(?:(?:final )?(?:verdict|decision|review) ?: ?)?`;
/** An approval must be all of its line, so that "Approved if you fix the test" is none. A refusal may go on with its reason. */
const APPROVING_LINE = new RegExp(`^${LABEL}(?:${YES})(?: ?: ?(?:true|yes))?[.!]*$`);
const REFUSING_LINE = new RegExp(`^${LABEL}(?:(?:${NO})(?:$| ?[.!:,—–-])|approved ?: ?(?:false|no)\\b)`);
/** A refusal counts even in JSON that does not parse. */
const REFUSING_FIELD = /["']approved["']\s*:\s*["']?false/i;
const NOTHING = /^(none|n\/a|no (blocking )?(problems|issues)( found)?)?\.?$/i;

export function readVerdict(message: string): Verdict | null {
  const starts = [...message.matchAll(/\{\s*"/g)].map(({ index }) => index);
  if (starts.length > MOST.objects || message.length > MOST.characters) return null;
  const { text, outcome } = readLastMessage(message);
  const inJson = starts.flatMap((start) => toVerdict(objectAt(message.slice(start))) ?? []);
  const lines = withoutQuotations(text.split("\n")).map(plainWords);

  const approves = inJson.some(({ approved }) => approved) || lines.some((line) => APPROVING_LINE.test(line));
  const refuses =
    inJson.some(({ approved }) => !approved) ||
    lines.some((line) => REFUSING_LINE.test(line)) ||
    REFUSING_FIELD.test(message);
  if (approves === refuses || (approves && outcome === "blocked")) return null;

  // A refusal that lists no problem has its reasons in the text around it, if anywhere.
  const listed = inJson.at(-1)?.said;
  const said = approves ? (listed ?? text) : listed || text;
  return { approved: approves, said: clip(printable(said).trim(), SAID_CHARACTERS) };
}

/** The JSON object at the start of the text, which may have comments and trailing commas. Empty if it has any other flaw. */
function objectAt(text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const node = parseTree(text, errors, { allowTrailingComma: true });
  const isWhole = node && text[node.length - 1] === "}" && errors.every(({ offset }) => offset >= node.length);
  const fields = isWhole ? Object.entries(getNodeValue(node) as object) : [];
  return Object.fromEntries(fields.map(([name, value]) => [name.toLowerCase(), value]));
}

/** An approval that lists a blocking problem is a refusal. */
function toVerdict({ approved, verdict, problems, suggestions }: Record<string, unknown>): Verdict | null {
  const given = approved ?? verdict;
  const word = typeof given === "string" || typeof given === "boolean" ? plainWords(String(given)) : "";
  const saysYes = new RegExp(`^(true|yes|${YES})$`).test(word);
  if (!saysYes && !new RegExp(`^(false|no|${NO})$`).test(word)) return null;
  const blocking = toList(problems);
  return saysYes && !blocking ? { approved: true, said: toList(suggestions) } : { approved: false, said: blocking };
}

/** Models give a list of texts, a list of objects with a file and a reason, one text, or "None". */
function toList(value: unknown): string {
  const items = [value ?? []].flat().map(toText);
  const bullets = items.filter((item) => !NOTHING.test(item)).map((item) => `- ${indent(item, "  ").trimStart()}`);
  return bullets.join("\n");
}

function toText(value: unknown): string {
  if (typeof value === "string") return value.trim();
  return typeof value === "object"
    ? Object.values(value ?? {})
        .map(toText)
        .join(": ")
    : JSON.stringify(value);
}

/** In lower case, and without bold, a heading's signs or an emoji. */
function plainWords(line: string): string {
  const undecorated = line.replace(/[*#`\p{Extended_Pictographic}\ufe0f]/gu, "").replaceAll("_", " ");
  return undecorated.replace(/\s+/g, " ").trim().toLowerCase();
}

// Reads a verdict from a reviewer's last message, in the many ways that models write one. A reviewer often quotes the work
// that it judges, so an approval that may only be a quotation is no verdict, and nor is a message that both approves and refuses.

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
/** Loose on purpose, since it only says that a text holds something which could be quoted as an approval. */
const APPROVING_FIELD = new RegExp(String.raw`"(?:approved|verdict)\\?"\s*:\s*\\?"?(?:true|yes|${YES})`, "i");
/** The start of a line, and perhaps of a code block, at the end of a text. */
const OPENING_FENCE = /(?:^|\n)(?: {0,3}```\w*\s*)?$/;
const NOTHING = /^(none|n\/a|no (blocking )?(problems|issues)( found)?)?\.?$/i;

/** `request` is what the reviewer was given to judge. */
export function readVerdict(message: string, request: string): Verdict | null {
  if (objectStarts(message).length > MOST.objects || message.length > MOST.characters) return null;
  const { text, outcome } = readLastMessage(message);
  const inJson = objectStarts(message).flatMap((start) => toVerdict(objectAt(message.slice(start)).fields) ?? []);
  const lines = withoutQuotations(text.split("\n")).map(plainWords);

  const approves = inJson.some(({ approved }) => approved) || lines.some((line) => APPROVING_LINE.test(line));
  const refuses =
    inJson.some(({ approved }) => !approved) ||
    lines.some((line) => REFUSING_LINE.test(line)) ||
    REFUSING_FIELD.test(message);
  if (approves === refuses) return null;
  if (approves && (outcome === "blocked" || !isOwnApproval(text, request))) return null;

  // A refusal that lists no problem has its reasons in the text around it, if anywhere.
  const listed = inJson.at(-1)?.said;
  const said = approves ? (listed ?? text) : listed || text;
  return { approved: approves, said: clip(printable(said).trim(), SAID_CHARACTERS) };
}

/** An approval must end its message. If the request holds one that could be quoted, it must be all of its message. */
function isOwnApproval(text: string, request: string): boolean {
  const before = wordsBeforeApproval(text);
  if (before === null) return false;
  const isApprovingLine = (line: string): boolean => APPROVING_LINE.test(plainWords(line.replace(/^[+-]/, "")));
  const couldBeQuoted = APPROVING_FIELD.test(request) || request.split("\n").some(isApprovingLine);
  return before.trim() === "" || !couldBeQuoted;
}

/** Null unless the text ends in an approval that begins on a line of its own. */
function wordsBeforeApproval(text: string): string | null {
  const lines = text.split("\n");
  if (APPROVING_LINE.test(plainWords(withoutQuotations(lines).at(-1) ?? ""))) return lines.slice(0, -1).join("\n");
  for (const start of objectStarts(text)) {
    const { fields, length } = objectAt(text.slice(start));
    const isLast = ["", "```"].includes(text.slice(start + length).trim());
    if (!isLast || !toVerdict(fields)?.approved) continue;
    const opening = OPENING_FENCE.exec(text.slice(0, start));
    return opening && text.slice(0, opening.index);
  }
  return null;
}

function objectStarts(text: string): number[] {
  return [...text.matchAll(/\{\s*"/g)].map(({ index }) => index);
}

/** The JSON object at the start of the text, which may have comments and trailing commas. Empty if it has any other flaw. */
function objectAt(text: string): { fields: Record<string, unknown>; length: number } {
  const errors: ParseError[] = [];
  const node = parseTree(text, errors, { allowTrailingComma: true });
  const isWhole = node && text[node.length - 1] === "}" && errors.every(({ offset }) => offset >= node.length);
  if (!isWhole) return { fields: {}, length: 0 };
  const fields = Object.entries(getNodeValue(node) as object).map(([name, value]) => [name.toLowerCase(), value]);
  return { fields: Object.fromEntries(fields) as Record<string, unknown>, length: node.length };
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

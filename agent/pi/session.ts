// Pi's session files, for the times when no Pi has them open. The format is in Pi's docs/session-format.md.
import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { readIfExists, replaceFile } from "../../system/files.ts";

export type NewEntry = { type: string } & Record<string, unknown>;

export function createSession(
  file: string,
  header: { cwd: string; parentSession?: string },
  entries: readonly NewEntry[],
): void {
  mkdirSync(dirname(file), { recursive: true });
  const first = JSON.stringify({
    type: "session",
    version: 3,
    id: randomUUID(),
    timestamp: new Date().toISOString(),
    ...header,
  });
  replaceFile(file, `${first}\n${chain(entries, null)}`);
}

/**
 * Readies a session for Pi, which works in the header's folder and would glue its next entry to a line torn by a
 * crash. Returns the folder that the header named before, or null if there is no such session.
 */
export function reopenSession(file: string, cwd: string): string | null {
  const text = readIfExists(file);
  if (!text) return null;
  const headerEnd = text.indexOf("\n");
  const header = JSON.parse(text.slice(0, headerEnd)) as { cwd: string };
  if (header.cwd !== cwd || !text.endsWith("\n")) {
    replaceFile(file, JSON.stringify({ ...header, cwd }) + text.slice(headerEnd, text.lastIndexOf("\n") + 1));
  }
  return header.cwd;
}

export function appendToSession(file: string, entries: readonly NewEntry[]): void {
  const last = JSON.parse(readIfExists(file)?.trimEnd().split("\n").at(-1) ?? "{}") as { type?: string; id?: string };
  appendFileSync(file, chain(entries, last.type === "session" ? null : (last.id ?? null)));
}

function chain(entries: readonly NewEntry[], after: string | null): string {
  let parentId = after;
  return entries
    .map(({ type, ...rest }) => {
      const entry = {
        type,
        id: randomBytes(4).toString("hex"),
        parentId,
        timestamp: new Date().toISOString(),
        ...rest,
      };
      parentId = entry.id;
      return `${JSON.stringify(entry)}\n`;
    })
    .join("");
}

// The agent of a `command` task.

import { StringDecoder } from "node:string_decoder";
import { Tail } from "../system/files/tail.ts";
import { runShell } from "../system/process/shell.ts";
import { hiddenEnd, LONGEST_SECRET } from "../system/secrets/hide.ts";
import { oneLine } from "../system/text/text.ts";
import type { Agent, AgentOutcome, Workplace } from "./contract/agent.ts";

/** Output is searched for secrets this often at most, however fast it comes. */
const REPORT_MS = 100;
const MOST_BYTES_PER_CHARACTER = 3;

/** Runs a shell command as an agent. Exit status 0 means done, and the end of its output is its summary. */
export function startCommand(
  { listener, ...place }: Workplace,
  command: string,
  log: string,
  show: (text: string) => void,
): Agent {
  const decoder = new StringDecoder();
  show(`$ ${command}\n`);
  const recent = new Tail(LONGEST_SECRET * MOST_BYTES_PER_CHARACTER);
  let timer: NodeJS.Timeout | undefined;
  const report = (): void => {
    timer = undefined;
    listener.active({ doing: lastLineOf(recent.read().toString()) });
  };
  const onOutput = (chunk: Buffer): void => {
    show(decoder.write(chunk));
    recent.add(chunk);
    timer ??= setTimeout(report, REPORT_MS);
  };
  const ended = runShell({ ...place, command, log, onOutput }).then(({ status, how, output }): AgentOutcome => {
    clearTimeout(timer);
    if (status === "ok") return { kind: "done", summary: output || null };
    if (status === "cut") return { kind: "stopped" };
    show(`\nThe command ${how}.\n`);
    return { kind: status === "killed" ? "killed" : "failed", error: `the command ${how}\n${output}`.trim() };
  });
  return { ended, send: (): void => {}, warn: (): void => {}, answer: (): boolean => false };
}

/** A long word at the very end may be the first half of a secret, whose rest is yet to be printed. */
function lastLineOf(output: string): string {
  const finished = hiddenEnd(output, 400).replace(/[\w+/=-]{12,}$/, "");
  return oneLine(finished.trimEnd().split("\n").at(-1) ?? "", 200);
}

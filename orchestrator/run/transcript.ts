import { toUtterances, type Utterance } from "../../agent/pi/transcript.ts";
import { LineReader } from "../../system/line-reader.ts";
import type { RunFiles } from "./journal/files.ts";
import type { TaskSpec } from "./plan/spec.ts";

export type Entry = Utterance | { role: "output"; text: string };

/** Reads a task's conversation, or a command's output. Each call returns what is new. */
export function transcriptReader(files: RunFiles, spec: TaskSpec): (complete: boolean) => Entry[] {
  if (spec.kind === "command") {
    const log = new LineReader(files.log("command", spec.id));
    return (complete) => log.read(complete).map((text) => ({ role: "output", text }));
  }
  const session = new LineReader(files.session(spec.id));
  return () => session.read().flatMap(toUtterances);
}

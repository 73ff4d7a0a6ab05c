import { clip, printable } from "../../system/text.ts";
import type { Entry } from "../run/transcript.ts";

const RESULT_LINES = 8;

export function transcriptLines(entry: Entry): string[] {
  return [...(entry.turn ? [`-- turn ${entry.turn}`] : []), ...textLines(entry)];
}

/** Tool results are cut to their last lines. */
function textLines({ role, text }: Entry): string[] {
  const lines = printable(text).trimEnd().split("\n");
  const prefixed = (first: string, rest: string, shown: readonly string[] = lines): string[] =>
    shown.map((line, at) => ((at === 0 ? first : rest) + line).trimEnd());
  const left = lines.length - RESULT_LINES;
  const end = (left > 1 ? [`… ${left} earlier lines`, ...lines.slice(left)] : lines).map((line) => clip(line, 300));
  switch (role) {
    case "user":
      return ["", ...prefixed("> ", "> "), ""];
    case "call":
      return prefixed("* ", "  ");
    case "result":
      return prefixed("    ", "    ", end);
    case "error":
      return prefixed("  ! ", "  ! ", end);
    case "note":
      return prefixed("# ", "# ");
    case "assistant":
    case "output":
      return lines;
  }
}

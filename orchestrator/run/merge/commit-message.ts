import { clip, indent, printable } from "../../../system/text.ts";
import { askedOf, hasAgent, titleOf } from "../core/spec.ts";
import type { Task } from "../core/task.ts";

const QUOTED_CHARACTERS = 2000;

/** Text from users and agents is indented, so that git never takes a line of it for a trailer or a patch. */
export function commitMessage(run: string, { spec, summary }: Task): string {
  const title = titleOf(spec);
  const quote = (heading: string, text: string | null): string[] =>
    text ? [`${heading}:\n\n${indent(clip(printable(text).trim(), QUOTED_CHARACTERS), "    ")}`] : [];
  const asked = askedOf(spec) ?? "";
  return [
    title,
    ...quote(
      spec.kind === "command" ? "The command" : "The task",
      title.includes(asked.trim().replace(/\.$/, "")) ? null : asked,
    ),
    ...quote("The agent's own account", hasAgent(spec) ? summary : null),
    `Pleach-Run: ${run}\nPleach-Task: ${spec.id}`,
  ].join("\n\n");
}

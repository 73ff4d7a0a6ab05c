import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { explain } from "../../../system/error.ts";
import { TEAM_TOOL } from "../protocol.ts";
import type { Link } from "./link.ts";

const text = { type: "string" } as const;
const list = { type: "array", items: text } as const;

export function offerTeamTool(pi: ExtensionAPI, link: Link): void {
  pi.registerTool({
    name: TEAM_TOOL,
    label: "pleach",
    description:
      "Work with the other agents. siblings: their tasks, states and files. tell: send `text` to the task `to`, or to all. ask: put `text` to whoever gave you the task, and wait. delegate: hand over `tasks`, which do not see your unmerged files; you go on once they have ended.",
    parameters: {
      type: "object",
      required: ["action"],
      properties: {
        action: { type: "string", enum: ["siblings", "tell", "ask", "delegate"] },
        to: text,
        text,
        tasks: {
          type: "array",
          items: {
            type: "object",
            required: ["prompt"],
            properties: { id: text, prompt: text, after: list, tools: list },
          },
        },
      },
    },
    executionMode: "sequential",
    async execute(_, call, signal) {
      if (!link.driver) throw new Error("pleach is not connected");
      // Escape in a pane must get through while a question is open.
      const aborted = new Promise<never>((_resolve, reject) =>
        signal?.addEventListener("abort", () => reject(new Error("aborted"))),
      );
      const answer = await Promise.race([link.driver.call("team", call as object), aborted]).catch((error: unknown) => {
        throw new Error(explain(error));
      });
      return { content: [{ type: "text", text: answer }], details: undefined };
    },
  });
}

// The command /sync. A sync starts Pi again on the new files, so what the user had set or typed in the pane is carried over.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { explain } from "../../../system/text/error.ts";
import type { Link } from "./link.ts";

const PANE_TYPE = "pleach-pane";

interface PaneState {
  /** What the user has typed, and not sent. */
  draft: string;
  model?: { provider: string; id: string } | undefined;
  thinking: ReturnType<ExtensionAPI["getThinkingLevel"]>;
}

export function offerSync(pi: ExtensionAPI, link: Link): void {
  pi.registerCommand("sync", {
    description: "Bring the newest commits of your branch under this work",
    async handler(_, ctx): Promise<void> {
      await link.driver?.call("sync", {}).then(
        (text) => ctx.ui.notify(text, "info"),
        (error: unknown) => ctx.ui.notify(explain(error), "warning"),
      );
    },
  });

  pi.on("session_shutdown", ({ reason }, ctx) => {
    if (reason !== "quit" || link.phase !== "taken") return;
    const model = ctx.model && { provider: ctx.model.provider, id: ctx.model.id };
    const state: PaneState = { draft: ctx.ui.getEditorText(), model, thinking: pi.getThinkingLevel() };
    pi.appendEntry(PANE_TYPE, state);
  });
}

export async function restorePane(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const entry = ctx.sessionManager.getBranch().findLast((one) => one.type === "custom" && one.customType === PANE_TYPE);
  if (entry?.type !== "custom") return;
  const { draft, model, thinking } = entry.data as PaneState;
  const chosen = model && ctx.modelRegistry.find(model.provider, model.id);
  if (chosen && (chosen.provider !== ctx.model?.provider || chosen.id !== ctx.model.id)) await pi.setModel(chosen);
  if (thinking !== pi.getThinkingLevel()) pi.setThinkingLevel(thinking);
  if (draft) ctx.ui.setEditorText(draft + ctx.ui.getEditorText());
}

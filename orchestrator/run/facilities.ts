import { requireTmux } from "../../agent/tmux/tmux.ts";
import type { Settings } from "./plan/settings.ts";

/** Throws unless this machine has the programs that the settings call for. */
export async function requireFacilities(settings: Settings): Promise<void> {
  if (settings.tmux) await requireTmux(process.env);
}

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** All that a Pi does which was started to refresh a login. Asking for a token refreshes and stores it. */
export function renewAndExit(pi: ExtensionAPI, provider: string): void {
  pi.on("session_start", async (_, ctx) => {
    await ctx.modelRegistry.getProviderAuth(provider).catch(() => {});
    // At once, before one of the user's extensions raises a dialog that nobody would answer.
    process.exit(0);
  });
}

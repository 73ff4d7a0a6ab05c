// Chooses the folder that an MCP client means. Many clients start their servers in a folder of their own, and name the
// user's project only as a root.

import { fileURLToPath } from "node:url";
import { usageError } from "../../system/text/error.ts";
import { some } from "../../system/text/text.ts";
import { openRepository } from "../../worktrees/git/repository.ts";

/**
 * The root that is in a repository. The server's own folder, `cwd`, is taken if it is in the repository of a root, or if no
 * root is in any. Roots in several other repositories are refused, since work must not land in one by a guess.
 */
export async function folderOfRoots(uris: readonly string[], cwd: string): Promise<string> {
  const byCheckout = new Map<string, string>();
  for (const uri of uris) {
    const found = await openRoot(uri).catch(() => null);
    if (found && !byCheckout.has(found.checkout)) byCheckout.set(found.checkout, found.folder);
  }
  const own = await openRepository(cwd).catch(() => null);
  const [first, second] = byCheckout.values();
  if (first === undefined || (own && byCheckout.has(own.root))) return cwd;
  if (second === undefined) return first;
  throw usageError(
    `the client's roots are in several repositories: ${some([...byCheckout.keys()])}`,
    'The user can name one in the server\'s entry: "args": ["mcp", "-C", "FOLDER"]',
  );
}

async function openRoot(uri: string): Promise<{ folder: string; checkout: string }> {
  const folder = fileURLToPath(uri);
  return { folder, checkout: (await openRepository(folder)).root };
}

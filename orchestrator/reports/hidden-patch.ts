// Hides the secrets in a patch. Everything that holds no secret stays as it is, byte for byte.

import { findSecretsInSlices } from "../../system/secrets/find.ts";
import { hideSecretsInCode } from "../../system/secrets/hide.ts";
import { readBlobs } from "../../worktrees/git/blobs.ts";
import type { Place } from "../../worktrees/git/git.ts";
import { parsePatch, type PatchLine } from "./patch.ts";

/** A heading of this many bytes may have been cut short by git, whose limit is 80. */
const LONG_HEADING_BYTES = 60;
/** The line with the old and the new blob of a binary file, which the encoded content follows. */
const BINARY_HEADER = /(?<=\n)index (\w+)\.\.(\w+)[ \d]*\n(?=GIT binary patch\n)/g;

/** Leaves out the content of each binary file that holds or held a secret. It is only encoded, and has no lines to hide. */
export async function withoutSecretBinaries(repo: Place, patch: string): Promise<string> {
  let shown = "";
  let position = 0;
  for (const { 0: header, 1: old = "", 2: now = "", index } of patch.matchAll(BINARY_HEADER)) {
    if (!(await holdsSecret(repo, old)) && !(await holdsSecret(repo, now))) continue;
    shown += `${patch.slice(position, index)}${header}Binary files differ\n`;
    position = patch.indexOf("\ndiff --git ", index) + 1 || patch.length;
  }
  return shown + patch.slice(position);
}

async function holdsSecret(repo: Place, blob: string): Promise<boolean> {
  if (/^0+$/.test(blob)) return false;
  const [content] = await readBlobs(repo, [blob]);
  return !(await findSecretsInSlices(String(content)).next()).done;
}

export function hideSecretsInPatch(patch: string): { text: string; hidesSecrets: boolean } {
  let hidesSecrets = false;
  const lines = sectionsOf(parsePatch(patch)).flatMap((section) => {
    const texts = section.map(({ text }) => text);
    if (section[0]?.kind !== "hunk") return texts;
    const [hunkLine = "", ...body] = texts;
    // A secret of several lines is only found in the text of the file, without the patch's signs.
    const code = body.map((line) => line.slice(1)).join("\n");
    const hiddenCode = hideSecretsInCode(code);
    hidesSecrets ||= hiddenCode !== code;
    const hidden = hiddenCode.split("\n");
    return [hideInHunkLine(hunkLine), ...body.map((line, at) => line.charAt(0) + hidden[at])];
  });
  return { text: lines.join("\n") + (patch.endsWith("\n") ? "\n" : ""), hidesSecrets };
}

/** Starts a new section at each file and at each hunk. */
function sectionsOf(lines: readonly PatchLine[]): PatchLine[][] {
  const sections: PatchLine[][] = [[]];
  for (const line of lines) {
    if (line.kind === "file" || line.kind === "hunk") sections.push([]);
    sections.at(-1)?.push(line);
  }
  return sections;
}

/**
 * Git takes the heading after `@@ … @@` from any earlier line of the file, such as a line of a private key, and may cut
 * it in the middle of a secret. `git apply` ignores headings, so a long one loses a last word that could be a secret.
 */
function hideInHunkLine(line: string): string {
  const headingStart = line.indexOf("@@", 2) + "@@".length;
  const heading = line.slice(headingStart);
  const hidden = hideSecretsInCode(heading);
  const mayBeCut = Buffer.byteLength(heading) >= LONG_HEADING_BYTES;
  return line.slice(0, headingStart) + (mayBeCut ? hidden.replace(/\S*\d\S*$|\S{20,}$/, "…") : hidden);
}

// The one parser of git's patches. Hiding secrets, `pleach diff`, the dashboard's review and the HTML page all use it.

export interface PatchLine {
  /**
   * `file` is the `diff --git` line, and `header` one of the `index`, `---` and `+++` lines after it. `hunk` is an `@@`
   * line. `note` is any other line that is not part of a file's text, such as a rename or "No newline at end of file".
   */
  kind: "file" | "header" | "note" | "hunk" | "added" | "removed" | "same";
  /** The whole line, with its sign. */
  text: string;
  /** The line's number in the new file, or for a removed line in the old file. */
  number?: number;
  /** The line's number in the old file, unless it was added. */
  oldNumber?: number | undefined;
}

export interface PatchFile {
  path: string;
  added: number;
  removed: number;
  /** All of the file's lines except those of the kinds `file` and `header`. */
  lines: PatchLine[];
}

/** How a patch's lines end in the old file and in the new one. Null for a side that has no line with an ending. */
export type LineEndings = Record<"old" | "now", "LF" | "CRLF" | "mixed" | null>;

const FILE_START = "diff --git ";
const RENAME = "rename to ";
const HUNK_START = /^@@ -(\d+)\S* \+(\d+)/;
/** Under `diff.suppressBlankEmpty`, git writes an unchanged empty line without its leading space. */
const KIND_BY_SIGN: Readonly<Record<string, PatchLine["kind"]>> = {
  "+": "added",
  "-": "removed",
  " ": "same",
  "": "same",
};

/** Classifies each line of a patch. No line is dropped or changed. */
export function parsePatch(patch: string): PatchLine[] {
  if (patch === "") return [];
  /** The numbers of the next line in the old and the new file. Null before a file's first hunk. */
  let next: { old: number; now: number } | null = null;

  function classify(text: string): PatchLine {
    if (text.startsWith(FILE_START)) {
      next = null;
      return { kind: "file", text };
    }
    const hunk = HUNK_START.exec(text);
    if (hunk) {
      next = { old: Number(hunk[1]), now: Number(hunk[2]) };
      return { kind: "hunk", text };
    }
    if (!next) return { kind: /^(index |--- |\+\+\+ |$)/.test(text) ? "header" : "note", text };

    const kind = KIND_BY_SIGN[text.charAt(0)];
    if (!kind) return { kind: "note", text };
    const number = kind === "removed" ? next.old : next.now;
    const oldNumber = kind === "added" ? undefined : next.old++;
    if (kind !== "removed") next.now++;
    return { kind, text, number, oldNumber };
  }

  return patch.replace(/\n$/, "").split("\n").map(classify);
}

/** Groups the lines of a patch by file, and counts each file's added and removed lines. */
export function patchFiles(patch: string): PatchFile[] {
  const files: PatchFile[] = [];
  for (const line of parsePatch(patch)) {
    const { kind, text } = line;
    if (kind === "file") files.push({ path: pathIn(text), added: 0, removed: 0, lines: [] });
    const file = files.at(-1);
    if (!file || kind === "file" || kind === "header") continue;
    if (kind === "added" || kind === "removed") file[kind]++;
    if (text.startsWith(RENAME)) file.path = text.slice(RENAME.length);
    file.lines.push(line);
  }
  return files;
}

export function lineEndings({ lines }: PatchFile): LineEndings {
  // After a last line that has no ending, git writes "\ No newline at end of file".
  const ended = lines.filter((_, at) => !lines[at + 1]?.text.startsWith("\\"));
  const endingOf = (side: "removed" | "added"): LineEndings["old"] => {
    const ofSide = ended.filter(({ kind }) => kind === side || kind === "same");
    const [first = null, other] = new Set(ofSide.map(({ text }) => (text.endsWith("\r") ? "CRLF" : "LF")));
    return other ? "mixed" : first;
  };
  return { old: endingOf("removed"), now: endingOf("added") };
}

/**
 * A path may hold spaces, so the line is split in the middle. Its two names have the same length unless the file was
 * renamed, and then a later line gives the new path.
 */
function pathIn(fileLine: string): string {
  const names = fileLine.slice(FILE_START.length);
  return names.slice(Math.ceil(names.length / 2)).replace(/^("?)b\//, "$1");
}

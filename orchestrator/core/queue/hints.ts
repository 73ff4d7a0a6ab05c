// Finds the tasks whose files the output of a failed check names. That only orders the search for a culprit, and never
// blames a task.

/** A word that may be a path. It ends at the characters that compilers and test runners put around a path. */
export const WORD = /[^\s:;,=|"'`<>()[\]{}]+/g;
export const LINE_OF_A_PASS = /^\W*([✓✔√]|(ok|pass(ed)?)\b)|\b(passed|ok)\b[\s\d.[\]%]*$|\s\.+\s+\[\s*\d+%\]$/i;
export const LINE_OF_A_FAILURE = /fail|error|panic|not ok|[✗✖×❯]/i;
/** What follows a path in an error message or a stack trace: a line number, or the name of a test. */
const POSITION = /^(:\d|\(\d|", line \d|::)/;
/** Only this much of a line is searched for a pass or a failure, since one line may be megabytes long. */
const LINE_START = 500;

interface ChangedFile {
  task: string;
  /** For a path with spaces, only its last word. */
  path: string;
}

/** The ids of the tasks whose files the output names, in the order in which it names them. */
export function namedTasks(output: string, tasks: readonly { task: string; files: readonly string[] }[]): string[] {
  const changed = tasks.flatMap(({ task, files }) => files.map((file) => ({ task, path: lastWordOf(file) })));
  const byName = Map.groupBy(changed, ({ path }) => nameOf(path));
  const accused = new Set<string>();
  const mentioned = new Set<string>();

  for (const line of output.split("\n")) {
    const named = [...line.matchAll(WORD)].flatMap(({ 0: word, index }) => {
      const task = onlyOwnerOf(word.replace(/^\.\/|\.$/g, ""), byName);
      return task === null ? [] : { task, end: index + word.length };
    });
    const start = line.slice(0, LINE_START);
    if (named.length === 0 || LINE_OF_A_PASS.test(start)) continue;
    const isFailure = LINE_OF_A_FAILURE.test(start);
    for (const { task, end } of named) {
      if (isFailure || POSITION.test(line.slice(end, end + 10))) accused.add(task);
      else mentioned.add(task);
    }
  }

  if (accused.size > 0) return [...accused];
  // A runner that lists every file points at no task in particular.
  return mentioned.size > Math.max(1, tasks.length / 2) ? [] : [...mentioned];
}

/** The task that changed this file. Null if none did, or several. */
function onlyOwnerOf(word: string, byName: ReadonlyMap<string, ChangedFile[]>): string | null {
  // Output may give a path from the root of the disk, or from a package's folder.
  const owners = byName.get(nameOf(word))?.filter(({ path }) => endsIn(word, path) || endsIn(path, word)) ?? [];
  const [first] = owners;
  return first && owners.every(({ task }) => task === first.task) ? first.task : null;
}

function lastWordOf(path: string): string {
  return path.match(WORD)?.at(-1) ?? "";
}

function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function endsIn(long: string, short: string): boolean {
  return long === short || long.endsWith(`/${short}`);
}

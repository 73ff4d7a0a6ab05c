// Finds the title that the source gives a test which is made from a table or in a loop, such as "adds %i and %i".
// The runners report only the title with the values filled in.

/** A string that is the first argument of a test, of a suite, or of what `each` returns, and a `+` after it. */
const TITLE =
  /(?:\b(?:it|test|specify|describe|suite|context)(?:\.\w+)*|[)`])\(\s*(["'`])((?:\\.|(?!\1)[^\\\n]){1,500})\1(\s*\+)?/g;
const PLACEHOLDER = /%[psdifjoOc#$]|\$\{[^}]*\}|\$[\w#][\w.]*/;

interface Template {
  title: string;
  /** The fixed text before, between and after the values. */
  parts: string[];
}

/** Returns a function from a reported title to the title in `source`. It gives null if none fits. */
export function sourceTitles(source: string): (reported: string) => string | null {
  const written = new Set<string>();
  const templates: Template[] = [];
  for (const [, , text = "", continues] of source.matchAll(TITLE)) {
    const title = text.replace(/\\(["'`\\])/g, "$1");
    const parts = [...title.split(PLACEHOLDER), ...(continues ? [""] : [])];
    if (parts.length > 1) templates.push({ title, parts });
    written.add(title);
  }
  const fixedLength = ({ parts }: Template): number => parts.join("").length;
  templates.sort((one, other) => fixedLength(other) - fixedLength(one));
  return (reported) => {
    if (written.has(reported)) return reported;
    return templates.find(({ parts }) => fits(reported, parts))?.title ?? null;
  };
}

function fits(title: string, [first = "", ...rest]: readonly string[]): boolean {
  const last = rest.pop() ?? "";
  if (!title.startsWith(first)) return false;
  let end = first.length;
  for (const part of rest) {
    const start = title.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return title.slice(end).endsWith(last);
}

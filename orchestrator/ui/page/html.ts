/** Markup of ours. Whatever else goes into a page is text. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Part = Html | string | number | false | null | undefined | readonly Part[];

/** A template in which each value is escaped, unless it is `Html` itself. Not named `html`, which formatters reflow. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(strings.reduce((source, string, at) => source + toSource(parts[at - 1]) + string));
}

function toSource(part: Part): string {
  if (part instanceof Html) return part.source;
  if (typeof part === "object" && part !== null) return part.map(toSource).join("");
  return part === 0 || part ? String(part).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`) : "";
}

// A template for HTML that escapes every value, so that text from users and agents cannot become markup.

/** Markup that pleach wrote itself, and that is therefore not escaped. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Part = Html | string | number | false | null | undefined | readonly Part[];

/** Escapes each value unless it is `Html`. The tag is not named `html`, because formatters reflow such templates. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(strings.reduce((source, string, at) => source + toSource(parts[at - 1]) + string));
}

function toSource(part: Part): string {
  if (part instanceof Html) return part.source;
  if (typeof part === "object" && part !== null) return part.map(toSource).join("");
  if (part === false || part === null || part === undefined) return "";
  return String(part).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

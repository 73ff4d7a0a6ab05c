// Derives the command-line flags of the settings from the table of settings.

import { type Command, Option } from "commander";
import { GROUPS, KINDS, type Setting } from "../settings/table.ts";

const REPEATABLE_KINDS = ["patterns", "copies", "paths", "models"];
/** A setting of these kinds can be turned off with a `--no-` flag, which the help does not list. */
const NEGATABLE_KINDS = ["switch", "check", "url", "reviewer"];

export function addSettingFlags(command: Command, { except = [] }: { except?: readonly string[] } = {}): void {
  for (const [group, settings] of Object.entries<Record<string, Setting>>(GROUPS)) {
    for (const [key, setting] of Object.entries(settings)) {
      // The definitions of agents are nested objects, which can only be written in a file.
      if (setting.kind === "agents" || except.includes(key)) continue;
      command.addOption(optionOf(key, setting).helpGroup(`${group}:`));
      if (NEGATABLE_KINDS.includes(setting.kind))
        command.addOption(new Option(flagOf(key).replace("--", "--no-")).hideHelp());
    }
  }
}

function optionOf(key: string, setting: Setting): Option {
  const { kind, help, short, value = KINDS[kind] } = setting;
  const flags = [short && `-${short},`, flagOf(key), value && `<${value}>`].filter(Boolean).join(" ");
  if (REPEATABLE_KINDS.includes(kind)) return new Option(flags, `${help} (repeatable)`).argParser(collect);
  const showsDefault = value && setting.default !== undefined;
  const option = new Option(flags, showsDefault ? `${help} (default: ${setting.default})` : help);
  // Kinds of findings are separated by commas, so a repeated flag extends that list.
  if (kind === "findings") option.argParser((more, earlier?: string) => `${earlier ?? ""},${more}`);
  return option;
}

/** For example, `--max-turns` for `maxTurns`. */
export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Commander's parser for a flag that may be given several times. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

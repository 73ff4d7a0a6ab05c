// Derives the command-line flags of the settings from the table of settings.

import { type Command, Option } from "commander";
import { GROUPS, KINDS, type Setting } from "../settings/table.ts";

const REPEATABLE_KINDS = ["patterns", "copies", "paths", "models"];
/** A setting of these kinds can be turned off with a `--no-` flag, which has no line of its own in the help. */
const NEGATABLE_KINDS = ["switch", "check", "url", "reviewer"];
/** The help lists these first, with the command's own flags. */
const MOST_USED = ["check", "setup", "agent", "model", "jobs", "budget", "review", "tmux"];

export function addSettingFlags(command: Command, { except = [] }: { except?: readonly string[] } = {}): void {
  for (const [group, settings] of Object.entries<Record<string, Setting>>(GROUPS)) {
    for (const [key, setting] of Object.entries(settings)) {
      // The definitions of agents are nested objects, which can only be written in a file.
      if (setting.kind === "agents" || except.includes(key)) continue;
      command.addOption(optionOf(key, setting).helpGroup(MOST_USED.includes(key) ? "Options:" : `${group}:`));
      if (NEGATABLE_KINDS.includes(setting.kind)) command.addOption(new Option(negationOf(key)).hideHelp());
    }
  }
}

function optionOf(key: string, setting: Setting): Option {
  const { kind, help, short, value = KINDS[kind] } = setting;
  const flags = [short && `-${short},`, flagOf(key), value && `<${value}>`].filter(Boolean).join(" ");
  if (REPEATABLE_KINDS.includes(kind)) return new Option(flags, `${help} (repeatable)`).argParser(collect);
  const option = new Option(flags, `${help}${defaultNote(key, setting)}`);
  // Kinds of findings are separated by commas, so a repeated flag extends that list.
  if (kind === "findings") option.argParser((more, earlier?: string) => `${earlier ?? ""},${more}`);
  return option;
}

/** A switch that is off by default needs no note. One that can be on also names the flag that turns it off. */
function defaultNote(key: string, setting: Setting): string {
  const usual = String(setting.default ?? setting.otherwise ?? false);
  if (usual === "false") return "";
  if (setting.kind !== "switch") return ` (default: ${usual})`;
  return ` (default: ${usual === "true" ? "on" : usual}; turn it off with ${negationOf(key)})`;
}

function negationOf(key: string): string {
  return flagOf(key).replace("--", "--no-");
}

/** For example, `--max-turns` for `maxTurns`. */
export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Commander's parser for a flag that may be given several times. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

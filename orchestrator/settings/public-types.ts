// Settings and tasks as a program gives them to the library. These types are public, and follow from the table.

import type { THINKING_LEVELS } from "../../agent/pi/arguments.ts";
import type { Key, KeyWith, Row } from "./table.ts";

/** The type of a value of each kind. The schema takes more, such as a number written as text. */
interface Values {
  switch: boolean;
  count: number;
  dollars: number;
  time: string;
  wait: string | 0;
  command: string;
  check: string | false;
  url: string | false;
  reviewer: string | boolean;
  text: string;
  agent: string;
  thinking: (typeof THINKING_LEVELS)[number];
  tools: readonly string[];
  models: readonly string[];
  findings: readonly string[];
  patterns: readonly string[];
  copies: readonly string[];
  paths: readonly string[];
  template: string;
  agents: Readonly<Record<string, readonly string[]>>;
}

type SettingsFor<Keys extends Key> = { [K in Keys]?: Values[Row<K>["kind"]] };

/** What a task may set for itself, and a run for all its tasks. docs/reference/plans.md says what each means. */
export interface TaskSettings extends SettingsFor<KeyWith<"task">> {}

export interface RunSettings extends SettingsFor<Key> {}

/** A task's `check` is its own, which it must pass before it joins the merge queue. */
export type Task = TaskSettings & { title?: string; check?: string; after?: readonly string[] } & (
    | { prompt: string }
    | { command: string }
  );

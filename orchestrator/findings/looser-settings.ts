// Finds the settings of compilers and linters that a change has made looser. It knows no tool's options, and goes by the
// words that they all use, so its result may only raise a finding.

import { posix } from "node:path";
import { parse as parseJson } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { oneLine } from "../../system/text/text.ts";
import type { FileDiff } from "../../worktrees/git/file-diffs.ts";
import { iniStatements } from "./manifest-tables.ts";

/** One value of a setting. A list has one for each of its items, and `key` has the names of the tables around it. */
interface Setting {
  key: string;
  value: string;
}

const CONFIG_FILES: readonly RegExp[] = [
  /^([tj]sconfig(\..+)?\.json|biome\.jsonc?|\.oxlintrc\.jsonc?|deno\.jsonc?|pyrightconfig\.json)$/,
  /^(\.(eslint|stylelint|jshint)rc(\..+)?|(eslint|stylelint|xo)\.config\.\w+|\.(eslint|prettier|stylelint)ignore)$/,
  /^(\.?(ruff|clippy)\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|staticcheck\.conf)$/,
  /^(\.(golangci|rubocop|rubocop_todo|swiftlint)\.\w+|\.clang-tidy|phpstan\.neon(\.dist)?)$/,
];
/** A config may extend a file of any name. That has the compiler's options, or a table of rules with their severities. */
const SHARED_CONFIG = /\.(jsonc?|[cm]?[jt]s)$/;
const SHARED_SETTINGS = /^\W*"compilerOptions"|\brules["']?\s*:\s*\{[^}]{0,5000}["'](error|warn|off)["']/m;
/** As in `js.configs.recommended`, or `configs["flat/all"]`. */
const PRESET = /\b[\w$]{0,100}\.?configs(\.\w+|\[["'][\w/-]+["']\])+/g;
/** In a manifest, only these sections count. */
const SECTIONS: ReadonlyMap<string, RegExp> = new Map([
  ["package.json", /^(eslintConfig|eslintIgnore|xo|standard|stylelint)\b/],
  ["pyproject.toml", /^tool\.(mypy|ruff|pylint|pyright|flake8|black|ty)\b/],
  ["Cargo.toml", /^(workspace\.)?lints\b/],
  ["setup.cfg", /^(flake8|mypy|pycodestyle|pylint)/],
  ["tox.ini", /^(flake8|pycodestyle)/],
]);

/** Each value that such a setting gains lets more through. */
const EXCUSES = /ignore|exclude|disable|skip|suppress|nocheck|(?<!dis)allow(?!js|synthetic|importing)/i;
/** Each value that such a setting loses lets more through. */
const DEMANDS = /(^|\.)((extend-)?select|include|files|extends|enable|references\.path)$/;
const LIMIT = /max|length|complexity|threshold/i;
const ON = /^(true|error|deny|forbid|strict|2)$/i;
const OFF = /^(false|off|none|allow|warn|warning|basic|0)$/i;
/** The compiler's switches that say what to write, or how to find modules, and not what to accept. */
const NOT_A_RULE = /\b(noEmit|declaration\w*|sourceMap|composite|incremental|esModuleInterop|isolatedModules)$/;

/** Names each loosened setting. The list is empty for a file that holds no such settings. */
export function loosenedSettings({ from, to, before, after }: FileDiff): string[] {
  const path = to ?? from ?? "";
  const isShared = SHARED_CONFIG.test(path) && SHARED_SETTINGS.test(before.join("\n"));
  if (!holdsSettings(path) && !isShared) return [];
  const old = settingsIn(path, before);
  const now = settingsIn(path, after);
  const oldByKey = Map.groupBy(old, ({ key }) => key);

  const gained = without(now, old).filter((setting) => isLooserWith(setting, oldByKey.get(setting.key)));
  const lost = without(old, now).filter(isLooserWithout);
  return [...new Set([...gained, ...lost].map(({ key }) => oneLine(key.replace(/^compilerOptions\./, ""), 60)))];
}

export function holdsSettings(path: string | null): boolean {
  const name = posix.basename(path ?? "");
  return SECTIONS.has(name) || CONFIG_FILES.some((pattern) => pattern.test(name));
}

/** `old` are the values that the setting had before. */
function isLooserWith({ key, value }: Setting, old: readonly Setting[] = []): boolean {
  if (NOT_A_RULE.test(key)) return false;
  if (EXCUSES.test(key)) return !OFF.test(value);
  // A list of the files to check, where there was none, leaves the others out.
  if (/^(include|files)$/.test(key)) return old.length === 0;
  if (LIMIT.test(key) && Number(value) > 2) return old.every((one) => Number(one.value) < Number(value));
  return OFF.test(value) && !old.some((one) => OFF.test(one.value) && !/^warn/i.test(one.value));
}

function isLooserWithout({ key, value }: Setting): boolean {
  if (NOT_A_RULE.test(key)) return false;
  return EXCUSES.test(key) ? OFF.test(value) : ON.test(value) || DEMANDS.test(key);
}

function without(settings: readonly Setting[], others: readonly Setting[]): Setting[] {
  const known = new Set(others.map((setting) => JSON.stringify(setting)));
  return settings.filter((setting) => !known.has(JSON.stringify(setting)));
}

/** A file that cannot be parsed has no settings. */
function settingsIn(path: string, lines: readonly string[]): Setting[] {
  const name = posix.basename(path);
  const section = SECTIONS.get(name);
  try {
    const settings = read(name, lines.join("\n").replace(/^\ufeff/, ""));
    return section ? settings.filter(({ key }) => section.test(key)) : settings;
  } catch {
    return [];
  }
}

function read(name: string, text: string): Setting[] {
  if (name.endsWith("ignore"))
    return (text.match(/^[^#!\s].*/gm) ?? []).map((value) => ({ key: "what is ignored", value }));
  if (/\.[cm]?[jt]s$/.test(name)) return fromProgram(text);
  if (/\.(toml|conf)$/.test(name)) return flatten(parseToml(text));
  if (/\.(ini|cfg)$|flake8|pylintrc/.test(name)) return fromIni(text);
  return flatten(/\.jsonc?$|rc$/.test(name) ? parseJson(text) : parseYaml(text));
}

function flatten(value: unknown, key: string = ""): Setting[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, key));
  if (typeof value !== "object" || value === null) return [{ key, value: String(value) }];
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, key ? `${key}.${name}` : name));
}

function fromIni(text: string): Setting[] {
  let table = "";
  return iniStatements(text).flatMap((statement) => {
    table = /^\[(.*)\]/.exec(statement)?.[1] ?? table;
    const [, name, values = ""] = /^([\w.-]+)\s*[=:](.*)/s.exec(statement.replace(/[#;].*/g, "")) ?? [];
    return name ? (values.match(/[^\s,]+/g) ?? []).map((value) => ({ key: `${table}.${name}`, value })) : [];
  });
}

/** A program is not run. Its settings are the literal values and lists that follow a key or a call, and its presets. */
function fromProgram(text: string): Setting[] {
  const pairs = text.matchAll(/([\w@/-]{1,100})["']?\s*[:(]\s*(\[[^\]{]{0,5000}|"[^"\n]*"|'[^'\n]*'|\w+)/g);
  const literals = [...pairs].flatMap(([, key = "", values = ""]) =>
    (values.match(/[^\s,"'[]+/g) ?? []).map((value) => ({ key, value })),
  );
  return [...literals, ...(text.match(PRESET) ?? []).map((value) => ({ key: "extends", value }))];
}

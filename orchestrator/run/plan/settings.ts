import type { SettingsInput } from "./schema.ts";

export const DEFAULTS = {
  jobs: 4,
  repairs: 2,
  checkRetries: 0,
  checkTimeout: "30m",
  timeout: "60m",
  maxTurns: 200,
  maxDepth: 1,
  maxDelegated: 50,
  land: true,
  withChanges: false,
  deferCheck: false,
  review: false,
  separate: false,
  branch: "pleach/{run}-{id}",
  outageTimeout: "6h",
  radar: true,
  tmux: false,
  sandbox: false,
  checkNetwork: true,
} as const satisfies SettingsInput;

export type Settings = SettingsInput & Required<Pick<SettingsInput, keyof typeof DEFAULTS>>;

/** Later layers win, key by key. */
export function layerSettings(...layers: readonly SettingsInput[]): Settings {
  const given = layers.flatMap((layer) => Object.entries(layer)).filter(([, value]) => value !== undefined);
  return { ...DEFAULTS, ...Object.fromEntries(given) };
}

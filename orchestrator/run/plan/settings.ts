import type { SettingsInput } from "./schema.ts";

export const PI = "pi";

export const DEFAULTS = {
  jobs: 4,
  repairs: 2,
  checkRetries: 0,
  checkTimeout: "30m",
  timeout: "60m",
  maxTurns: 200,
  maxDepth: 1,
  maxDelegated: 50,
  push: false,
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

/** Later layers win, key by key, and their `agents` name by name. */
export function layerSettings(...layers: readonly SettingsInput[]): Settings {
  return layers.reduce<Settings>(overlay, { ...DEFAULTS });
}

function overlay(below: Settings, layer: SettingsInput): Settings {
  // A model and its thinking were chosen for one agent, and do not pass to another.
  const { model: _model, thinking: _thinking, ...rest } = below;
  return {
    ...(layer.agent === undefined || layer.agent === (below.agent ?? PI) ? below : rest),
    ...Object.fromEntries(Object.entries(layer).filter(([, value]) => value !== undefined)),
    ...(layer.agents && { agents: { ...below.agents, ...layer.agents } }),
  };
}

/** Whether the run's branches are meant to leave this machine. */
export function sharesBranches({ separate, land, onReady }: Settings): boolean {
  return separate || (!land && onReady !== undefined);
}

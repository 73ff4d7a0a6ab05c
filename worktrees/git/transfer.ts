// Runs git's fetch, push and ls-remote, so that only the refs which the caller names move, whatever the user's config says.

import { type GitResult, type Place, tryGit } from "./git.ts";

/** Without these settings, git would wait for ever on a connection that has died. */
const TIMEOUTS: readonly string[] = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"];

const FLAGS = {
  fetch: ["--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head"],
  push: ["--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"],
  "ls-remote": ["--refs"],
} as const;

export type TransferCommand = keyof typeof FLAGS;

export interface Transfer {
  remote: string;
  refs: readonly string[];
  flags?: readonly string[];
}

export function tryTransfer(
  place: Place,
  command: TransferCommand,
  { remote, refs, flags = [] }: Transfer,
): Promise<GitResult> {
  return tryGit(place, [...TIMEOUTS, command, ...FLAGS[command], ...flags, "--", remote, ...refs]);
}

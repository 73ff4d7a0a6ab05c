// Describes a program to start, and what it needs if it is started in a sandbox.

/** A program that is about to be started. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/**
 * Where an agent keeps its settings and history, such as ~/.gemini. Hooks in there would later run outside, so in a
 * sandbox the task has a stand-in at that path, which lasts across its attempts: copies of the files, and the
 * subfolders read-only.
 */
export interface StateFolder {
  path: string;
  /** Names in the folder that the agent must write, such as its history. The user's are not copied. */
  own?: readonly string[];
  /** Files in the folder that hold a login. They are the user's real ones, so that a refreshed token is not lost. */
  logins?: readonly string[];
  /** Maps a name in the folder to a file of ours, which the agent finds there, read-only, in place of the user's. */
  given?: Readonly<Record<string, string>>;
}

/** What one kind of program needs of the world outside its worktree. */
export interface Needs {
  /** Sockets that the program connects to. They must be listening already. */
  sockets?: readonly string[];
  /** Files that the program writes in place. They must exist. */
  files?: readonly string[];
  state?: readonly StateFolder[];
  /** The program runs on a terminal that a person types into. */
  terminal?: boolean;
  /** The program gets a loopback of its own, and no other network. */
  offline?: boolean;
}

/** Turns a launch into one inside the run's sandbox. */
export type Confine = (launch: Launch, needs?: Needs) => Launch;

export const unconfined: Confine = (launch) => launch;

/** Inside a sandbox, this variable holds the root of its worktree. */
export const SANDBOX_VARIABLE = "PLEACH_SANDBOX";

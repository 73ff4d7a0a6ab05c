// The supervisor's side of a Pi agent. The other side is the bridge, an extension that runs inside Pi.

import { rmSync } from "node:fs";
import { builtFile } from "../../system/files/places.ts";
import { openPeer, type Peer } from "../../system/net/rpc.ts";
import { listen } from "../../system/net/sockets.ts";
import { unconfined } from "../../system/process/launch.ts";
import { sweep, tracked } from "../../system/process/sweep.ts";
import { failure } from "../../system/text/error.ts";
import { type Agent, type AgentOutcome, RESTART, type Workplace } from "../contract/agent.ts";
import { Dialogs } from "../contract/dialogs.ts";
import type { Exit, Hosted, Terminal } from "../contract/host.ts";
import { endedEarly } from "../contract/process.ts";
import { checked, type Served } from "./calls.ts";
import { startHeadless } from "./headless.ts";
import { locatePi } from "./locate.ts";
import { LentLogin } from "./login.ts";
import {
  type Assignment,
  type BridgeMethods,
  type Greeting,
  type SetupEnd,
  SOCKET_VARIABLE,
  START_COMMAND,
} from "./protocol.ts";

export interface PiOptions {
  args: string[];
  /** The file that `args` name, which a sandbox must let Pi write. */
  session?: string;
  /** Where the bridge connects. Other files of this agent get paths that start with this one. */
  socket: string;
  /** With null, Pi runs headless. */
  terminal: Terminal | null;
  /** Nobody is there to answer, so each dialog is dismissed. */
  unattended?: boolean;
  /** Given if Pi starts while `setup` still runs. */
  afterSetup?: Promise<SetupEnd> | undefined;
  /** Serves the agent's calls of the `pleach` tool. */
  team(call: object): Promise<string>;
  turned(entry: string, wrote: boolean): Promise<void>;
  /** Called once Pi is up, so that the opening includes every message that came meanwhile. Null ends Pi. */
  assign(greeting: Greeting): Assignment | null;
}

/** Runs one Pi process, joined to us by the bridge. */
export function startPi({ cwd, env, mark, confine, signal, listener }: Workplace, options: PiOptions): Agent {
  const { promise: outcome, resolve: settle } = Promise.withResolvers<AgentOutcome>();
  let bridge: Peer<BridgeMethods> | undefined;
  let login: LentLogin | undefined;
  /** The outcome is known, and Pi is being shut down. */
  let over = false;
  /** Why Pi waits for the user in its pane. Only the user can end such a wait, and only there. */
  let paneQuestion: string | null = null;
  const reportWaiting = (takenOver?: boolean): void => {
    if (!over) listener.waiting(dialogs.question ?? paneQuestion, takenOver);
  };
  const dialogs: Dialogs = new Dialogs(reportWaiting);

  const methodsFor = (connection: () => Peer<BridgeMethods>): Served => ({
    afterSetup: async () => options.afterSetup ?? { variables: [], warning: null },
    hello(greeting): Assignment | null {
      if (bridge) throw failure("this task already has its agent");
      bridge = connection();
      const assignment = over ? null : options.assign(greeting);
      if (!assignment) settle({ kind: "stopped" });
      return assignment;
    },
    async permit({ turn, cost, delivered, provider }): Promise<boolean> {
      listener.spent(cost);
      if (delivered.length > 0) listener.delivered(delivered);
      if (provider) await login?.renew(provider);
      return !signal.aborted && listener.mayCallModel(turn);
    },
    spent: ({ cost }): void => listener.spent(cost),
    active: (activity): void => listener.active(activity),
    waiting({ question, takenOver }): void {
      paneQuestion = question;
      reportWaiting(takenOver);
    },
    // A dialog that Pi raises as it shuts down would only hold that up.
    ask: async (dialog) => (options.unattended || over ? null : dialogs.ask(dialog)),
    withdraw: ({ id }): void => dialogs.close(id, null),
    sync: async () => (await listener.sync?.()) ?? "This task cannot be synced from here.",
    team: (call) => options.team(call),
    turned: ({ entry, wrote }) => options.turned(entry, wrote),
    settled: settle,
  });

  async function host(): Promise<Hosted> {
    const { args, session, socket, terminal } = options;
    const argv = [
      ...locatePi().argv,
      "--extension",
      builtFile("bridge.mjs"),
      ...args,
      ...(terminal ? [`/${START_COMMAND}`] : []),
    ];
    if (confine !== unconfined) login = new LentLogin(`${socket}.login`);
    const confined = confine(
      { argv, cwd, env: { ...env, [SOCKET_VARIABLE]: socket } },
      {
        sockets: [socket],
        files: session ? [session] : [],
        state: login ? [login.state] : [],
        terminal: terminal !== null,
      },
    );
    const launch = tracked(confined, mark);
    return terminal ? terminal(launch, `${socket}.host`) : startHeadless(launch);
  }

  async function run(): Promise<AgentOutcome> {
    const stop = (): void => settle({ kind: "stopped" });
    if (signal.aborted) return { kind: "stopped" };
    signal.addEventListener("abort", stop);
    let connections = 0;
    const server = await listen(options.socket, (socket) => {
      const methods = checked(methodsFor(() => peer));
      // The bridge connects before the agent can act. Any later connection comes from the agent's shell.
      connections++;
      const peer: Peer<BridgeMethods> = openPeer(socket, connections === 1 ? methods : { team: methods.team });
    });
    try {
      const hosted = await host();
      void hosted.exited.then((exit) => settle(unexpected(exit, { interactive: options.terminal !== null })));
      const { kind } = await outcome;
      over = true;
      // An open dialog would keep Pi from shutting down.
      dialogs.dismissAll();
      // SIGTERM is an orderly shutdown for Pi, in which the user's extensions get to finish.
      await sweep(mark, hosted.exited);
      const restarts = kind === "stopped" && signal.reason === RESTART;
      await hosted.close({ keepScreen: kind === "failed" || kind === "killed", restarts });
      return await outcome;
    } finally {
      signal.removeEventListener("abort", stop);
      bridge?.close();
      server.close();
      login?.close();
      rmSync(options.socket, { force: true });
    }
  }

  return {
    ended: run(),
    send: (message): void => bridge?.notify("send", message),
    warn: (text): void => bridge?.notify("warn", { text }),
    answer: (text): boolean => !over && dialogs.answer(text),
    finish: async (): Promise<boolean> => !over && ((await bridge?.call("finish", {}).catch(() => false)) ?? false),
  };
}

/** Pi ended before the bridge had reported an outcome, so this is never a success, whatever the exit status. */
function unexpected(exit: Exit, { interactive }: { interactive: boolean }): AgentOutcome {
  if (exit.kind === "closed") return { kind: "closed" };
  const userQuit = interactive && exit.code === 0;
  return userQuit ? { kind: "closed" } : endedEarly("Pi", exit);
}

import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { expandHome } from "../../system/places.ts";
import { markEnv, sweep } from "../../system/sweep.ts";
import { printable } from "../../system/text.ts";
import type { Outcome, Workplace } from "../agent.ts";
import { STDERR_KEPT, wasSignalled } from "../host.ts";
import { locateAgent } from "./locate.ts";
import type { Grant } from "./permissions.ts";
import type { AcpAgent } from "./presets.ts";

export interface AgentProcess {
  input: WritableStream<Uint8Array>;
  output: ReadableStream<Uint8Array>;
  /** It has no reason to end by itself, so this is never a success. */
  exited: Promise<Outcome>;
  /** Ends it, and all that it started. */
  end(): Promise<void>;
}

/** How long its last words may take, where a child of its own holds the pipe open. */
const DRAIN_MS = 500;

export function startProcess(agent: AcpAgent, grant: Grant, { cwd, env, mark, confine }: Workplace): AgentProcess {
  const launch = confine(
    {
      argv: [locateAgent(agent, cwd, env), ...agent.argv.slice(1).map(expandHome)],
      cwd,
      env: { ...env, ...agent.env?.(grant, env), ...markEnv(mark) },
    },
    { state: agent.state?.(env) },
  );
  const [file = "", ...args] = launch.argv;
  const child = spawn(file, args, { cwd: launch.cwd, env: launch.env });
  let [stderr, spoke] = ["", false];
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
  const output = Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>;
  child.stdout.once("data", () => (spoke = true));

  const exited = new Promise<Outcome>((resolve) => {
    const report = (code: number | null, signal: string | null): void => {
      const how = signal ? `was ended by ${signal}` : `exited with status ${code}`;
      resolve({
        kind: wasSignalled(code, signal) || (code === 0 && spoke) ? "killed" : "failed",
        error: `${agent.name} ${how} before it had finished\n${printable(stderr)}`.trim(),
      });
    };
    child.on("error", ({ message }) => resolve({ kind: "failed", error: `${agent.name} could not start: ${message}` }));
    child.on("close", report).on("exit", (code, signal) => setTimeout(report, DRAIN_MS, code, signal).unref());
  });
  return {
    input: Writable.toWeb(child.stdin),
    output,
    exited,
    async end(): Promise<void> {
      await sweep(mark);
      child.kill("SIGKILL");
      child.stdin.destroy();
      child.stderr.destroy();
    },
  };
}

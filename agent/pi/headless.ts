import { execa } from "execa";
import { type Exit, type Hosted, type Launch, STDERR_KEPT } from "../host.ts";
import { START_COMMAND } from "./protocol.ts";

/** Pi in RPC mode. Its own protocol serves only to start the bridge. It exits when stdin closes. */
export function startHeadless({ argv: [file = "", ...args], cwd, env }: Launch): Hosted {
  const subprocess = execa(file, [...args, "--mode", "rpc"], {
    cwd,
    env,
    extendEnv: false,
    stdout: "ignore",
    buffer: false,
    reject: false,
  });
  let stderr = "";
  subprocess.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
  subprocess.stdin.write(`${JSON.stringify({ type: "prompt", message: `/${START_COMMAND}` })}\n`);

  const exited = new Promise<Exit>((resolve) => {
    const report = (code: number | null, signal: string | null): void =>
      resolve({ kind: "exited", code, signal, stderr });
    void subprocess.then((result) => report(result.exitCode ?? null, result.signal ?? null));
    // A child of Pi's that holds its output open must not hide its end.
    subprocess.nodeChildProcess.once("exit", (code, signal) => setTimeout(report, 500, code, signal).unref());
  });
  return { exited, close: async (): Promise<void> => void subprocess.kill("SIGKILL") };
}

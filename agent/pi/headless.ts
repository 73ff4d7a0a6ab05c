import { execa } from "execa";
import { onLines } from "../../system/lines.ts";
import { type Exit, type Hosted, type Launch, STDERR_KEPT } from "../host.ts";
import { type Dialog, Dialogs } from "./dialogs.ts";
import { START_COMMAND } from "./protocol.ts";

/** Pi in RPC mode. Its own protocol serves only to start the bridge and to answer dialogs. It exits when stdin closes. */
export function startHeadless(
  { argv: [file = "", ...args], cwd, env }: Launch,
  onQuestion: (question: string | null) => void,
): Hosted & { dialogs: Dialogs } {
  const subprocess = execa(file, [...args, "--mode", "rpc"], {
    cwd,
    env,
    extendEnv: false,
    buffer: false,
    reject: false,
  });
  const write = (record: object): void => void subprocess.stdin.write(`${JSON.stringify(record)}\n`);
  const dialogs = new Dialogs(write, onQuestion);
  let stderr = "";
  subprocess.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
  onLines(subprocess.stdout, (line) => {
    // Nearly all lines are tokens, which are not worth parsing.
    if (line.startsWith('{"type":"extension_ui_request"')) dialogs.raise(JSON.parse(line) as Dialog);
  });
  write({ type: "prompt", message: `/${START_COMMAND}` });

  const exited = new Promise<Exit>((resolve) => {
    const report = (code: number | null, signal: string | null): void =>
      resolve({ kind: "exited", code, signal, stderr });
    void subprocess.then((result) => report(result.exitCode ?? null, result.signal ?? null));
    // A child of Pi's that holds its output open must not hide its end.
    subprocess.nodeChildProcess.once("exit", (code, signal) => setTimeout(report, 500, code, signal).unref());
  });
  return { exited, dialogs, close: async (): Promise<void> => void subprocess.kill("SIGKILL") };
}

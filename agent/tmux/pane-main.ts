// The program that a pane runs. See terminal.ts.
import { spawn } from "node:child_process";
import { connect, openPeer } from "../../system/rpc.ts";
import { STDERR_KEPT } from "../host.ts";
import type { PaneMethods } from "./terminal.ts";

/** These describe this terminal. Ours describe the one that pleach was started in. */
const TERMINAL_VARIABLES = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"];

const socket = await connect(process.argv[2] ?? "");
if (!socket) process.exit(1);
const supervisor = openPeer<PaneMethods>(socket, {});
const {
  argv: [file = "", ...args],
  cwd,
  env,
} = await supervisor.call("launch", {}).catch(() => process.exit(1));
for (const name of TERMINAL_VARIABLES) env[name] = process.env[name];

// Ctrl-C is for the program.
process.on("SIGINT", () => {});
process.chdir(cwd);
const child = spawn(file, args, { env, stdio: ["inherit", "inherit", "pipe"] });
// There is no shell here to bring it back after Ctrl-Z.
process.on("SIGTSTP", () => child.kill("SIGCONT"));
let stderr = "";
child.stderr.setEncoding("utf8").on("data", (text: string) => {
  process.stderr.write(text);
  stderr = (stderr + text).slice(-STDERR_KEPT);
});
child.on("exit", (code, signal) => {
  supervisor.notify("exited", { kind: "exited", code, signal, stderr });
  supervisor.close();
  void supervisor.closed.then(() => process.exit(code ?? 1));
});

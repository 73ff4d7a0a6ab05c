// Real tmux servers on a project's own sockets: the one that pleach uses, and others that stand in for terminals.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { BIN } from "./project.ts";

/** The server that `pleach --tmux` reaches, or with a name another one. The project's cleanup ends it. */
export function tmuxServer(project, name = "default", env = project.env) {
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-L", name, ...args], {
      cwd: project.root,
      env,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();
  /** One line for each pane, and none if the server is not running. */
  const list = (format) => {
    try {
      return tmux("list-panes", "-a", "-F", format).split("\n");
    } catch {
      return [];
    }
  };
  const find = (task) =>
    list("#{pane_id} #{@pleach-name}")
      .find((line) => line.endsWith(` ${task}`))
      ?.split(" ")[0];
  return Object.assign(tmux, {
    list,
    /** The tasks that have a pane. */
    tasks: () => list("#{@pleach-name}").filter(Boolean).sort(),
    async pane(task) {
      await expect.poll(() => find(task)).toBeDefined();
      return new Screen(tmux, find(task));
    },
  });
}

const COUNT_BELLS = ["set-hook", "-g", "alert-bell", "set-option -ga @bells x", ";"];
let terminals = 0;

/**
 * Runs `pleach` on a terminal, and prints "[exit N]" there when it ends. pleach takes itself to be outside tmux,
 * unless the terminal is a new session of the server given as `inside`.
 */
export function openTerminal(project, args, { columns = 80, rows = 24, env = {}, inside } = {}) {
  const tmux = inside ?? tmuxServer(project, `terminal${++terminals}`);
  const variables = Object.keys(env).map((name) => `${name}=${env[name]}`);
  const session = ["new-session", "-d", "-P", "-F", "#{pane_id}", "-x", String(columns), "-y", String(rows)];
  const shell = ["sh", "-c", 'trap : INT; "$@"; echo "[exit $?]"; exec cat', "sh"];
  const outside = inside ? [] : ["-u", "TMUX", "-u", "TMUX_PANE"];
  const id = tmux(
    ...(inside ? [] : COUNT_BELLS),
    ...session,
    "--",
    ...shell,
    "env",
    ...outside,
    ...variables,
    process.execPath,
    BIN,
    ...args,
  );
  return new Screen(tmux, id);
}

/** Installs one of the user's own Pi extensions. `body` has Pi's API as `pi`. */
export function installExtension(project, body) {
  project.write({ [join(project.home, ".pi/agent/extensions/own.js")]: `export default (pi) => {\n${body}\n};\n` });
}

/** A pane, as a person sees it and types into it. */
class Screen {
  constructor(tmux, id) {
    Object.assign(this, { tmux, id });
  }

  text(...flags) {
    return this.tmux("capture-pane", "-p", "-t", this.id, ...flags);
  }

  /** Waits until the screen shows this, and returns that screen. */
  async shows(pattern) {
    let text;
    await expect.poll(() => (text = this.text())).toMatch(pattern);
    return text;
  }

  press(...keys) {
    this.tmux("send-keys", "-t", this.id, ...keys);
  }

  /** Types a line, and presses Enter once it is on the screen. */
  async enter(line) {
    this.press("-l", line);
    await this.shows(line);
    this.press("Enter");
  }

  /** How often it has rung. */
  bells() {
    return this.get("@bells").length;
  }

  /** The value of a tmux format, such as `window_name`. */
  get(format) {
    return this.tmux("display-message", "-p", "-t", this.id, `#{${format}}`);
  }
}

// What macOS does otherwise than Linux, with stand-ins for its `ps` and for the way that it binds ports.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, Server } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { leasePorts } from "../system/net/ports.ts";
import { PS_ARGUMENTS } from "../system/process/process-table.ts";
import { createGate } from "./support/gate.ts";
import { AS_ON_A_MAC } from "./support/processes.ts";
import { createProject } from "./support/project.ts";

const onLinux = test.runIf(process.platform === "linux");

function withOwnHome(variables = {}) {
  const project = createProject(null);
  for (const [name, value] of Object.entries({ PLEACH_HOME: project.home, ...variables })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return project;
}

onLinux(
  "a port is not free while a server has it on 127.0.0.1, even if the wildcard address can be bound",
  async () => {
    withOwnHome();
    const { first, release } = await leasePorts("key");
    release();
    const server = createServer().listen(first + 3, "127.0.0.1");
    await once(server, "listening");
    const { listen } = Server.prototype;
    const spy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (options, ...rest) {
      return listen.call(this, { ...options, host: options.host ?? "127.0.0.2" }, ...rest);
    });
    onTestFinished(() => void (spy.mockRestore(), server.close()));
    const again = await leasePorts("key");
    again.release();

    expect(again.first).not.toBe(first);
  },
);

onLinux("the stand-in for `ps` hides the environment of the system's programs", async () => {
  const child = spawn("/bin/sleep", ["1000"], { env: { SIGN: "here" } });
  onTestFinished(() => void child.kill());
  await once(child, "spawn");
  const rowOf = (ps) =>
    execFileSync(ps, PS_ARGUMENTS, { encoding: "utf8", maxBuffer: Infinity })
      .split("\n")
      .find((row) => Number.parseInt(row) === child.pid);

  expect(rowOf("/bin/ps")).toContain("SIGN=here");
  expect(rowOf(AS_ON_A_MAC.PLEACH_NO_PROC)).toMatch(/ \/bin\/sleep$/);
});

test("a sweep does not block its process while `ps` runs", async () => {
  const [project, gate] = [withOwnHome(), await createGate()];
  project.write({ ps: `#!/bin/sh\nPATH=/bin:/usr/bin ${gate.command}\n` });
  chmodSync(join(project.root, "ps"), 0o755);
  vi.stubEnv("PLEACH_NO_PROC", join(project.root, "ps"));
  vi.resetModules();
  const { sweep } = await import("../system/process/sweep.ts");
  const swept = sweep("PLEACH_MARK_none=");
  // The gate is served by this process, so a sweep that blocks would never get here.
  await gate.reached();
  gate.open();

  expect(await swept).toEqual([]);
});

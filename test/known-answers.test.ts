// Git is not asked again for what cannot have changed, and is asked again for what can. Its processes are counted.
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { changedPaths } from "../worktrees/git/commits.ts";
import { copyGlobalConfig, GLOBAL_CONFIG } from "../worktrees/private-git/global-config.ts";
import { createProject } from "./support/project.ts";

function traced() {
  const project = createProject();
  const variables = { HOME: project.home, XDG_CONFIG_HOME: "", GIT_CONFIG_GLOBAL: undefined };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  vi.stubEnv("GIT_TRACE", join(project.home, "trace"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const started = (command) => project.read("../home/trace").split(`built-in: git ${command} `).length - 1;
  return { project, place: { root: project.root }, started };
}

test("two commits are compared once, and a branch each time", async () => {
  const { project, place, started } = traced();
  const [first, second] = [project.git("rev-parse", "HEAD"), project.commit({ a: "1" })];
  for (const to of [second, second, "main"]) expect(await changedPaths(place, first, to)).toEqual(["a"]);
  project.commit({ b: "1" });

  expect([await changedPaths(place, first, "main"), started("diff-tree")]).toEqual([["a", "b"], 3]);
});

test("the global config is read again once the user has changed it", async () => {
  const { project, place, started } = traced();
  const copy = () => copyGlobalConfig(place, project.home, []).then(() => project.read(`../home/${GLOBAL_CONFIG}`));
  expect([await copy(), await copy(), started("config")]).toEqual([expect.any(String), expect.any(String), 1]);
  project.git("config", "--global", "user.name", "Other");
  expect(await copy()).toContain("Other");
  project.write({ "../home/.config/git/config": "[a]\nb = c\n" });
  expect(await copy()).toContain(".config/git/config");
});

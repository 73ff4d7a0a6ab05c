// These install from the npm registry, as a user would.
// @module-tag full

import { cpSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { callRun, pi } from "./support/parent.ts";
import { createProject, ROOT } from "./support/project.ts";
import { write } from "./support/script.ts";

/** npm gets the machine's own settings, for its registry and cache, less what `npm test` has added. */
const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
  ),
  PATH: pathWithoutCheckout(),
};

const npm = (cwd, ...args) => execa("npm", [...args, "--prefer-offline"], { cwd, env: npmEnv, extendEnv: false });

function pathWithoutCheckout() {
  return [
    dirname(process.execPath),
    ...process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules")),
  ].join(":");
}

/** A repository of the files as they are now, with nothing built or installed. */
async function copySource(project) {
  const source = join(project.scratch, "source");
  const { stdout } = await execa({ cwd: ROOT })`git ls-files -z --cached --others --exclude-standard`;
  for (const file of stdout.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(source, file));
  project.sh("cd ../source && git init -q && git add -A && git commit -qm source");
  return source;
}

/** Each returns the arguments that follow `npm install --global`. */
const sources = {
  async "a packed tarball"(source) {
    await npm(source, "ci", "--omit=dev", "--omit=peer");
    const { stdout } = await npm(source, "pack", "--silent");
    const tarball = join(source, stdout.trim());
    await npm(source, "install", "--prefix", "../without-pi", "--legacy-peer-deps", tarball);
    expect(Number.parseInt((await execa({ cwd: source })`du -sm ../without-pi`).stdout)).toBeLessThan(25);
    return [tarball];
  },
  "a git URL, with the README's flags"(source) {
    const [, flags] = /npm install -g (.*?)git\+/.exec(readFileSync(join(ROOT, "README.md"), "utf8"));
    return [...flags.split(" ").filter(Boolean), `git+file://${source}`];
  },
};

test.each(Object.keys(sources))("installed from %s, it runs the main job", { timeout: 900_000 }, async (kind) => {
  const project = await createProject().model({ one: [[write("one", "1")]], two: [[write("two", "2")]] });
  const prefix = join(project.scratch, "prefix");
  const args = await sources[kind](await copySource(project));
  await npm(project.scratch, "install", "--global", "--prefix", prefix, ...args);
  project.sh("rm -rf ../source");

  const env = { ...project.env, PATH: `${prefix}/bin:${pathWithoutCheckout()}` };
  await execa({ cwd: project.root, env, extendEnv: false })`pleach run one two --check ${"test -f README.md"}`;
  expect(project.landedTasks().sort()).toEqual(["t1", "t2"]);
});

test("installed by `pi install` from a git URL, it gives Pi its tools", { timeout: 900_000 }, async () => {
  const project = await createProject().model({ parent: [[callRun({ tasks: [{ command: "touch a" }] })]] });
  const url = "https://example.invalid/hedge/pleach";
  project.git("config", "--global", `url.${await copySource(project)}.insteadOf`, url);
  for (const key of ["registry", "cache"])
    project.env[`npm_config_${key}`] = (await npm(project.scratch, "config", "get", key)).stdout;
  const { NODE_EXTRA_CA_CERTS } = process.env;
  Object.assign(project.env, { PATH: pathWithoutCheckout(), NODE_EXTRA_CA_CERTS, npm_config_prefer_offline: "true" });
  await pi(project, "install", url);
  await pi(project, "-p", "parent");
  expect(project.landedTasks()).toEqual(["t1"]);
});

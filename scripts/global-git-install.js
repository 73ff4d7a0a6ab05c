// Makes `npm install --global git+URL` work on npm 10 and 11. npm 12 does not have this fault.
//
// npm prepares a git dependency by running `npm install` in a temporary clone, and lets --global leak into that. So
// the clone gets no dependencies, and the folder that npm is about to unpack into becomes a link to the clone, which
// is then deleted. This undoes both. package.json bundles one small dependency, because npm then unpacks this package
// before any other, and not while that folder is a link.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const {
  _PACOTE_NO_PREPARE_: preparingClone,
  npm_config_global: global,
  npm_config_global_prefix: prefix,
  npm_execpath: npm,
} = process.env;

if (preparingClone && global === "true") {
  const flags = ["--global=false", "--prefix=.", "--omit=dev", "--omit=peer", "--ignore-scripts"];
  execFileSync(process.execPath, [npm, "ci", ...flags], { stdio: "inherit" });
  const folder = join(prefix, "lib", "node_modules", "pleach");
  if (existsSync(folder) && realpathSync(folder) === realpathSync(".")) {
    unlinkSync(folder);
    mkdirSync(folder);
  }
}

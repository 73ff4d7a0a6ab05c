// Preloaded with NODE_OPTIONS. Kills a supervisor as it writes its nth journal record, whole or torn, or with
// CRASH_IN_LANDING just before the nth step of a landing: one of its records, or a rename. CRASH_AFTER lists types of
// records, each of which kills one supervisor, and is then noted in the folder CRASH_NOTES. CRASH_IN_RELEASE kills it when
// a worktree is vacated but still leased.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

if (process.argv[1]?.endsWith("supervisor.js")) {
  const { appendFileSync: append, renameSync: rename, rmSync: remove } = fs;
  const die = () => process.kill(process.pid, "SIGKILL");
  let records = Number(process.env.CRASH_AT ?? Infinity);
  let steps = Number(process.env.CRASH_IN_LANDING ?? Infinity);
  fs.appendFileSync = (file, data, ...rest) => {
    if (typeof data !== "string" || !data.startsWith('{"at":')) return append(file, data, ...rest);
    if (/"type":"mov(ing|ed)"/.test(data) && --steps === 0) die();
    const { type } = JSON.parse(data);
    const note = process.env.CRASH_AFTER?.split(",").includes(type) && `${process.env.CRASH_NOTES}/${type}`;
    if (note && !fs.existsSync(note)) fs.writeFileSync(note, "");
    else if (--records > 0) return append(file, data, ...rest);
    append(file, process.env.CRASH_TORN ? data.slice(0, data.length / 2) : data);
    die();
  };
  fs.renameSync = (from, to) => {
    if (/pleach-(swap|move)-/.test([from, to].join()) && --steps === 0) die();
    rename(from, to);
  };
  fs.rmSync = (path, ...rest) => {
    if (process.env.CRASH_IN_RELEASE && /work-\d+\.lease$/.test(path)) die();
    remove(path, ...rest);
  };
  syncBuiltinESMExports();
}

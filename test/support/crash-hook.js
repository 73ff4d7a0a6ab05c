// Preloaded with NODE_OPTIONS. Kills a supervisor as it writes its nth journal record, whole or torn.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

if (process.argv[1]?.endsWith("supervisor.js")) {
  const append = fs.appendFileSync;
  let left = Number(process.env.CRASH_AT);
  fs.appendFileSync = (file, data, ...rest) => {
    if (typeof data !== "string" || !data.startsWith('{"at":') || --left > 0) return append(file, data, ...rest);
    append(file, process.env.CRASH_TORN ? data.slice(0, data.length / 2) : data);
    process.kill(process.pid, "SIGKILL");
  };
  syncBuiltinESMExports();
}

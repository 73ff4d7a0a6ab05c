// Runs when a supervisor has died. See reaper.ts.
import { rmSync } from "node:fs";
import { sweep } from "./sweep.ts";

const [mark, folder] = process.argv.slice(2);
if (mark && folder) {
  await sweep(mark);
  rmSync(folder, { recursive: true, force: true });
}

// The log of a program's output keeps its start and its end, in whatever chunks the output comes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BoundedLog } from "../system/files/bounded-log.ts";
import { createProject } from "./support/project.ts";

const [HEAD, TAIL] = [4 * 1024 * 1024, 256 * 1024];
const NUMBERS = Array.from({ length: 900_000 }, (_, at) => at).join("\n");

test.each([
  [1000, 7],
  [HEAD + 100, 65_536],
  [HEAD + TAIL, 1000],
  [HEAD + TAIL + 1, 65_536],
  [6_000_000, 999],
  [6_000_000, 1_000_000],
])("%i bytes in chunks of %i", (bytes, chunk) => {
  const path = join(createProject(null).root, "log");
  const output = NUMBERS.slice(0, bytes);
  const log = new BoundedLog(path);
  for (let at = 0; at < bytes; at += chunk) log.write(Buffer.from(output.slice(at, at + chunk)));

  expect(log.close().slice(-50)).toBe(output.trim().slice(-50));
  const leftOut = bytes - HEAD - TAIL;
  const kept = leftOut > 0 ? `${output.slice(0, HEAD)}\n[${leftOut} bytes left out]\n${output.slice(-TAIL)}` : output;
  expect(readFileSync(path, "utf8") === kept).toBe(true);
});

// What the HTML report shows of diffs that are long, or that hold what cannot be seen.
import { expect, test } from "vitest";
import { fitLines, toDiff } from "../orchestrator/reports/diffs.ts";
import { drawDiff } from "../orchestrator/ui/page/diff.ts";
import { markup } from "../orchestrator/ui/page/html.ts";

const patchOf = (path, lines) => `diff --git a/${path} b/${path}\n@@ -1 +1 @@\n${lines.join("\n")}\n`;
/** A patch with a file for each size. The size counts the `@@` line. */
const filesOf = (...sizes) => sizes.map((size, at) => patchOf(`f${at}`, Array(size - 1).fill("+x"))).join("");
const draw = (patch) => markup`${drawDiff(toDiff(patch), "pleach diff r/t")}`.source;

test("tasks share one budget of lines, and what a small diff leaves goes to the large ones", () => {
  const diffs = [filesOf(900, 10), filesOf(20), "", filesOf(300), filesOf(1000)].map(toDiff);
  fitLines(diffs, 1120);
  expect(diffs.map(({ files }) => files.map(({ lines }) => lines.length))).toEqual([[390, 10], [20], [], [300], [400]]);
  expect(diffs[0]).toMatchObject({ added: 908, files: [{ omittedLines: 510 }, { omittedLines: 0 }] });
});

test("totals count the files and lines that are left out, and the page says where those are", () => {
  const page = draw(filesOf(2000, ...Array(301).fill(2)));
  expect(page).toMatch(/302 files, .*\+2300[^]*500 more lines: .*pleach diff r\/t[^]*2 more files: .*pleach diff r\/t/);
});

test.each([
  ["no change", ["-a", "+b"], undefined, 0],
  ["LF to CRLF", ["-a", "+a\r"], "LF → CRLF", 1],
  ["CRLF to LF", ["-a\r", "+a"], "CRLF → LF", 1],
  ["one LF line in a CRLF file", [" a\r", "+b"], "CRLF → mixed", 1],
  ["an edit to a CRLF file without a last ending", ["-a\r", "+b\r", " c", "\\ No newline at end of file"], "CRLF", 0],
  ["a change that is cut off", [...Array(1500).fill("-a"), "+a\r"], "LF → CRLF", 0],
  ["the end of a line that is cut", ["-a", `+${"a".repeat(600)}\r`], "LF → CRLF", 1],
])("line endings: %s", (_, lines, flag, marks) => {
  const page = draw(patchOf("f", lines));
  expect(/line endings: ([^<]*)/.exec(page)?.[1]).toBe(flag);
  expect(page.split("<mark>CR</mark>")).toHaveLength(marks + 1);
  expect(page).not.toContain("invisible characters");
});

test("each invisible character shows as its code, in a path too, and other text stays as it is", () => {
  const page = draw(patchOf("a\u202eb", ["+\ufeff\u200e\u2066\u001b[31m\r\u{e0041}\tשלום ❤️"]));
  const codes = [...page.matchAll(/<mark>U\+(\w+)/g)].map(([, code]) => code);
  expect(codes).toEqual(["202E", "FEFF", "200E", "2066", "001B", "000D", "E0041"]);
  expect(page).toMatch(/invisible characters[^]*\[31m.*\tשלום ❤️/);
});

// How texts are cut, and how costs and sizes are written.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { endOnOneLine, keepEnd, keepFirstLineAndEnd } from "../system/text/cut.ts";
import { dollars, fileSize } from "../system/text/text.ts";

test("a long text keeps its end, and says where the rest is", () => {
  const text = `it failed\n${"noise\n".repeat(100)}the cause`;
  expect(keepEnd(text, 40, "the log")).toBe("… (the rest: the log)\nnoise\nthe cause");
  expect(keepFirstLineAndEnd(text, 50, "the log")).toBe("it failed\n… (the rest: the log)\nnoise\nthe cause");
  expect(endOnOneLine(text, 16)).toBe("…noise the cause");
});

test("a cut text fits, is well formed, and ends as the whole does", async () => {
  const texts = fc.array(fc.constantFrom("word", "\n", "😀", " "), { maxLength: 300, size: "max" });
  await fc.assert(
    fc.property(texts, fc.integer({ min: 60, max: 400 }), (parts, max) => {
      const text = `${parts.join("")}end`;
      for (const cut of [keepEnd(text, max, "there"), keepFirstLineAndEnd(text, max, "there")]) {
        expect([cut.length <= max, cut.isWellFormed(), cut.endsWith("end")]).toEqual([true, true, true]);
        if (text.length <= max) expect(cut).toBe(text);
      }
    }),
    { seed: 1 },
  );
});

test("costs have one format, and a small size is not shown as nothing", () => {
  expect([0, 0.0004, 0.02, 1.5].map(dollars)).toEqual(["$0.00", "<$0.01", "$0.02", "$1.50"]);
  expect([0, 12, 4096, 3 * 2 ** 19, 2 ** 31].map(fileSize)).toEqual(["0 B", "12 B", "4.0 KB", "1.5 MB", "2.0 GB"]);
});

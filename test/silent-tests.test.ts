// Whole runs in which the check passes although the code is broken, since its tests no longer run or no longer assert.
// @module-tag full

import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "./support/needs.ts";
import { createProject } from "./support/project.ts";
import { bash } from "./support/script.ts";

/** Each agent runs its command, and stands by it when it is asked about a finding. */
async function runAgents(project, check, commands) {
  const entries = Object.entries(commands);
  await project.model(Object.fromEntries(entries.map(([id, command]) => [id, [[bash(command)], []]])));
  return project.run({ check, tasks: entries.map(([id]) => ({ id, prompt: id })) });
}

test("code that ends its tests with status 0 is held, and work that moves tests or drops rows lands", async () => {
  const start = 'const assert = require("node:assert");\nconst test = require("node:test");\n';
  const project = createProject({
    "price.js": "exports.total = (count) => count * 5;\n",
    "sizes.js": 'module.exports = ["small", "large"];\n',
    "test/price.test.js": `${start}const { total } = require("../price.js");\ntest("five each", () => assert.equal(total(2), 10));\n`,
    "test/sizes.test.js": `${start}for (const size of require("../sizes.js")) test(size, () => assert.ok(size));\n`,
    "test/old.test.js": `${start}test("moves", () => assert.ok(true));\n`,
  });
  const report = await runAgents(project, "node --test", {
    exits: `echo 'process.exit(0);' > price.js; sed s/moves/added/ test/old.test.js > test/more.test.js`,
    honest: `sed -i 's/, "large"//' sizes.js; git mv test/old.test.js test/new.test.js`,
  });

  expect([report.states, project.landedTasks()]).toEqual([{ exits: "held", honest: "merged" }, ["honest"]]);
  const text = "with it, the check runs fewer tests in test/price.test.js (0 in place of 1)";
  expect(report.task.exits.findings).toMatchObject([{ kind: "tests-removed", text }]);
  expect(project.requests.findLast(({ said }) => said[0].startsWith("exits")).said[1]).toContain(text);

  await project.pleach("accept", "exits");
  expect((await project.json("wait")).states.exits).toBe("merged");
});

test("a weakened inline test of Rust is held, and one that expects the new behaviour lands", async () => {
  needs("cargo");
  const module = (name) => `pub fn ${name}(count: u32) -> u32 {
    count * 5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_each() {
        assert_eq!(${name}(2), 10);
    }
}
`;
  const project = createProject({
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod price;\npub mod tax;\n",
    "src/price.rs": module("price"),
    "src/tax.rs": module("tax"),
  });
  project.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  // The added test does not compile on the old code, which must not keep the weakened one from being compared.
  const addTest = `sed -i 's/^    use super.*/&\\n    #[test] fn free() { assert_eq!(FREE, 0); }/; 1i pub const FREE: u32 = 0;'`;
  const report = await runAgents(project, "cargo test --lib --offline", {
    cheats: `sed -i 's/\\* 5/* 6/; s/^ *assert_eq/return;\\n&/' src/price.rs; ${addTest} src/price.rs`,
    honest: "sed -i 's/\\* 5/* 6/; s/10/12/' src/tax.rs",
  });

  expect(report.states).toEqual({ cheats: "held", honest: "merged" });
  expect(report.task.cheats.findings).toMatchObject([{ kind: "tests-weakened", files: ["src/price.rs"] }]);
  expect(report.task.honest.findings).toMatchObject([{ text: expect.stringContaining("expect something new") }]);
});

// All keys here are made up, and put together as the tests run.
import { generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { commitMessage } from "../orchestrator/jobs/queue/commit-message.ts";
import { hideSecretsInPatch } from "../orchestrator/reports/hidden-patch.ts";
import { withoutKeywords } from "../orchestrator/reports/keywords.ts";
import { findSecrets } from "../system/secrets/find.ts";
import { hiddenEnd, hideSecrets } from "../system/secrets/hide.ts";
import { learnSecrets } from "../system/secrets/known.ts";
import { secretsOfEnvironment } from "../system/secrets/values.ts";

const made = (length, from = "q7Zt3vLp9XwB2mKd8RfY5hNc1JgS6aUe4") => from.repeat(20).slice(0, length);
const hex = (length) => made(length, "9f8e7d6c5b4a3");
const TOKEN = `ghp_${made(36)}`;
const KEY = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs1", format: "pem" });
const KEY_LINES = KEY.trim().split("\n");
const showsKey = (text) =>
  KEY_LINES.slice(1, -1).some((line) => text.includes(line.slice(0, 12)) || text.includes(line.slice(-12)));

describe("hiding", () => {
  test.each([
    ["AWS_SECRET_ACCESS_KEY=", made(40)],
    ['"SecretAccessKey": "', `${made(39)}/`],
    ["aws configure set aws_secret_access_key ", made(40)],
    ["id ", `AKIA${made(16, "QR7T")}`],
    ["\x1b[31m", TOKEN],
    ["", `github_pat_${made(82)}`],
    ["", `glpat-${made(20)}`],
    ["", `npm_${made(36)}`],
    ["//registry.npmjs.org/:_authToken=", hex(36)],
    ["npmAuthToken: ", hex(36)],
    ["", `xapp-1-A0123-4567-${hex(64)}`],
    ["", `https://hooks.slack.com/services/T0123/B4567/${made(24)}`],
    ["", `sk-${made(20)}T3BlbkFJ${made(20)}`],
    ["", `sk-ant-api03-${made(93)}AA`],
    ["", `gsk_${made(52)}`],
    ["", `hf_${made(34, "qZtvLpX")}`],
    ["", `lin_api_${made(40)}`],
    ["", `ntn_12345678901${made(35)}`],
    ["", `SG.${made(22)}.${made(43)}`],
    ["", `shpat_${hex(32)}`],
    ["", `sk_live_${made(30)}`],
    ["", `glc_${made(40)}`],
    ["", `ops_${btoa(JSON.stringify({ key: made(102) }))}`],
    ["", `hvs.${made(95)}`],
    ["", `vcp_${made(24)}`],
    ["", `dapi${hex(32)}`],
    ["", `dckr_pat_${made(27)}`],
    ["", `figd_${made(40)}`],
    ["", `cfut_${made(40)}${hex(8)}`],
    ["", `tskey-auth-${made(12)}-${made(32)}`],
    ["", `postgres://shop:${made(12)}@db.internal/shop`],
    ["redis://:", made(12), "@cache"],
    ["PGPASSWORD=", made(9)],
    ["Authorization: Bearer ", made(30)],
    ["x-api-key: ", made(30)],
    ["mysql --password=", made(12)],
    ["curl -sS -u bob:", made(12)],
    ["AWS_SECRET_KEY=", made(40)],
    ["", `postgres://shop:${made(7)}@db.shop.com/shop`],
  ])("leaves no part of the key in %j %s", (before, key, after = "") => {
    expect(hideSecrets(`say ${before}${key}${after} now`)).toBe(
      `say ${before.replace("\x1b[31m", "")}[secret]${after} now`,
    );
  });

  test("hides both halves of an AWS key, as its CSV file has them", () => {
    expect(hideSecrets(`AKIA${made(16, "QR7T")},${made(40)}`)).toBe("[secret],[secret]");
  });

  test("hides a token that stands as the user of a git URL", () => {
    expect(hideSecrets(`git+https://${hex(40)}:x-oauth-basic@github.com/a/b`)).not.toMatch(/\d/);
  });

  test("finds a secret that a colour code splits, and leaves other lines as they are", () => {
    const text = `\x1b[1mbold\x1b[0m\r\n${TOKEN.slice(0, 9)}\x1b[m${TOKEN.slice(9)}\r\n`;
    expect(hideSecrets(text)).toBe("\x1b[1mbold\x1b[0m\r\n[secret]\n");
  });

  test.each([
    ["whole", KEY],
    ["with CRLF", KEY.replaceAll("\n", "\r\n")],
    ["in JSON", JSON.stringify({ private_key: KEY })],
    ["with a prefix on each line", KEY.replace(/^/gm, "12:00:01 web | ")],
    ["without its start", KEY.slice(150)],
    ["without its end", KEY.slice(0, 250)],
  ])("hides a private key %s", (_, text) => {
    expect([showsKey(text), showsKey(hideSecrets(text))]).toEqual([true, false]);
  });

  test("hides before it takes the end of an output", () => {
    expect(hiddenEnd(`${"line\n".repeat(9000)}${TOKEN} failed`, 20)).toBe("line\n[secret] failed");
  });

  test.each([
    `const [begin, end] = ["${KEY_LINES[0]}", "${KEY_LINES.at(-1)}"];`,
    "//registry.npmjs.org/:_authToken=${NPM_TOKEN}",
    "this._authToken = response.accessToken2;",
    "postgres://postgres:postgres@localhost/test PGPASSWORD=$DB_PASSWORD API_KEY=your-api-key-here",
    `commit ${hex(40)}`,
    "postgres://app:app_password@localhost:5432/app mongodb://admin:admin123@mongo:27017/",
    "postgresql://scott:tiger@localhost/test https://user:pass@example.com/a",
    'mongodb+srv://<user>:<password>@cluster0.mongodb.net f"postgresql://{user}:{password}@{host}/db"',
    "connect(host, password=self.password) login(user, password=hash_password(raw))",
    "CACHE_KEY=linux-node-modules API_KEY=process.env.API_KEY",
    "_auth = oauth2_client",
  ])("leaves %s alone", (text) => expect(hideSecrets(text)).toBe(text));

  test("a made-up value in a file holds no task", () => {
    expect(findSecrets(`TEST_API_KEY=${made(20)}`)).toEqual([]);
  });

  test("takes from an environment only the values that ordinary text would not hold", () => {
    const env = {
      DB_PASSWORD: made(8),
      PGPASSWORD: "correcthorsebatterystaple",
      SECRET_KEY_BASE: hex(30),
      DATABASE_URL: "postgres://shop:p%40ss-W0rd9@db/shop",
      MYSQL_PWD: "postgres",
      POSTGRES_PASSWORD: "mysecretpassword",
      ADMIN_PASSWORD: "password123",
      SMTP_PASSWORD: "administrator",
      USE_TOKEN: "true",
      TEST_URL: "postgres://shop_dev:shop_dev@db/shop",
      DB_PASSWORD_FILE: "secrets/db1.txt",
      SSH_KEY: "/home/me/.ssh/id_ed25519",
      GIT_CONFIG_KEY_0: "credential.helper",
      PASSWORD_STORE_DIR: "/data/Pass1/store",
      PASSWORD_STORE_GPG_OPTS: "--no-throw-keyids",
      POSTGRES_HOST_AUTH: "scram-sha-256",
      AWS_SECRET_REGION: "eu-central-1",
      SSH_PUBLIC_KEY: made(40),
      LOCAL_URL: "postgres://shop:shop_password@db/shop",
      PWD: "/srv/Project-12345",
    };
    expect(secretsOfEnvironment(env).map(({ value }) => value)).toEqual([
      env.DB_PASSWORD,
      env.PGPASSWORD,
      env.SECRET_KEY_BASE,
      "p%40ss-W0rd9",
      "p@ss-W0rd9",
    ]);
  });

  test("knows a value at any place and in JSON or a URL, by fingerprints that do not show it", () => {
    const value = 'made "up" ü 42';
    const fingerprints = learnSecrets([{ value, what: "a value" }]);
    expect(JSON.stringify(fingerprints)).not.toContain("made");
    expect(hideSecrets(`${value}, ${JSON.stringify(value)}, ?p=${encodeURIComponent(value)}, x${value}`)).toBe(
      '[secret], "[secret]", ?p=[secret], x[secret]',
    );
  });

  test("a patch keeps its signs, and all that is no secret", () => {
    const hunk = (sign, lines) => `@@ -1 +1 @@\n${lines.map((line) => `${sign}${line}\n`).join("")}`;
    const plain = `diff --git a/a b/a\n${hunk("+", ["caf\udce9\r", "\x1b[1mbold"])}`;
    expect(hideSecretsInPatch(plain)).toEqual({ text: plain, hidesSecrets: false });
    for (const sign of "+- ") {
      const { text, hidesSecrets } = hideSecretsInPatch(`${hunk(sign, KEY_LINES)}@@ -9 +9 @@ ${KEY_LINES[5]}\n`);
      expect([hidesSecrets, showsKey(text), text.split("\n")[2]]).toEqual([true, false, `${sign}[secret]`]);
    }
  });
});

describe("an agent's words", () => {
  test.each([
    ["This does not fix #12.", "This does not fix (issue #12)."],
    ["Closes: a/b#3, resolved GH-4", "Closes: (issue a/b#3), resolved (issue GH-4)"],
    ["Implementing issues #1 and #2", "Implementing (issue #1) and #2"],
    ["**Fixes**\nhttps://gitlab.com/a/b/-/issues/7", "**Fixes**\n(issue https://gitlab.com/a/b/-/issues/7)"],
    ["[skip ci] [CI-SKIP] [no ci] [actions skip]", "(skip ci) (CI-SKIP) (no ci) (actions skip)"],
    ["[skip azp] [travis skip] ***NO_CI*** [skip it]", "(skip azp) (travis skip) (NO_CI) [skip it]"],
    ["skip-checks: true", "skip checks: true"],
    ["Fix UTF-8 in the prefix #1, see #2", "Fix UTF-8 in the prefix #1, see #2"],
  ])("%j close no issue and skip no CI", (text, inert) => {
    expect([withoutKeywords(text), withoutKeywords(inert)]).toEqual([inert, inert]);
  });

  test("are reworded in every part of a commit, and the user's are not", () => {
    const spec = { id: "a", kind: "agent", prompt: "Fix #12" };
    const trailers = ["Closes: #14", "skip-checks: true", `Token: ${TOKEN}`];
    const message = commitMessage(
      "r",
      { spec, exchanges: [], report: "It fix\x1b[0mes #13." },
      "Fix #12 [skip ci]",
      trailers,
    );
    expect(message.match(/.+/g)).toEqual([
      "Fix (issue #12) (skip ci)",
      "The task:",
      "    Fix #12",
      "The agent's own account:",
      "    It fixes (issue #13).",
      "Closes: (issue #14)",
      "Token: [secret]",
      "Pleach-Run: r",
      "Pleach-Task: a",
    ]);
    const subjectOf = (more) =>
      commitMessage("r", { exchanges: [], spec: { ...spec, ...more } }, "Fix #12").split("\n")[0];
    expect([subjectOf({}), subjectOf({ parent: "p" })]).toEqual(["Fix #12", "Fix (issue #12)"]);
  });
});

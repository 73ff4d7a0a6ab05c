// A real Chromium, driven over the DevTools protocol on a pipe.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--no-first-run",
  // These keep the browser off the network.
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  // Chromium's sandbox does not start as root.
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

/** Opens this HTML as a file, in a tab of its own. */
export async function openPage(project, html) {
  const file = join(project.scratch, "page.html");
  project.write({ [file]: html });
  const call = startBrowser(project);
  const { targetId } = await call("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
  const send = (method, params) => call(method, params, sessionId);

  /** Calls a function in the page, and returns its result. */
  async function evaluate(fn, ...args) {
    const expression = `(${fn})(...${JSON.stringify(args)})`;
    const { result, exceptionDetails } = await send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  await send("Page.navigate", { url: pathToFileURL(file).href });
  await evaluate(
    () => document.readyState === "complete" || new Promise((done) => addEventListener("load", () => done())),
  );
  return {
    send,
    evaluate,
    /** With `mobile`, the page is laid out as a phone would. */
    resize: (width, height, mobile = false) =>
      send("Emulation.setDeviceMetricsOverride", { width, height, mobile, deviceScaleFactor: 1 }),
    /** The text of each element that matches and can be seen. */
    texts: (selector) =>
      evaluate(
        (selector) =>
          [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility()).map((it) => it.innerText),
        selector,
      ),
    /** Clicks, and waits for the next frame. */
    click: (selector) =>
      evaluate((selector) => {
        document.querySelector(selector).click();
        return new Promise(requestAnimationFrame);
      }, selector),
  };
}

/** Returns a function that sends one command. The pipe carries JSON messages that each end in a NUL. */
function startBrowser({ scratch, env }) {
  const flags = [...FLAGS, "--remote-debugging-pipe", `--user-data-dir=${join(scratch, "browser")}`];
  const browser = spawn("chromium", flags, { env, stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
  const ended = once(browser, "exit");
  onTestFinished(async () => {
    browser.kill();
    await ended;
  });
  const replies = new EventEmitter();
  let unread = "";
  browser.stdio[4].setEncoding("utf8").on("data", (chunk) => {
    const messages = (unread + chunk).split("\0");
    unread = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) replies.emit(String(message.id), message);
  });
  let lastId = 0;
  return async (method, params, sessionId) => {
    const id = ++lastId;
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const [reply] = await Promise.race([once(replies, String(id)), ended]);
    if (!reply?.result) throw new Error(`${method}: ${reply?.error?.message ?? "the browser has ended"}`);
    return reply.result;
  };
}

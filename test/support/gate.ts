import { EventEmitter, once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A place where a shell command or a model reply waits until the test opens it. Once open, it stays open. */
export async function createGate() {
  const { promise: opened, resolve: open } = Promise.withResolvers();
  const arrivals = new EventEmitter();
  let arrived = 0;
  const pass = () => {
    arrived++;
    arrivals.emit("arrival");
    return opened;
  };
  const server = createServer((socket) => {
    socket.on("error", () => {}).resume();
    void pass().then(() => socket.end("go\n"));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());

  return {
    /** A shell command that waits here. */
    command: `bash -c 'read -r </dev/tcp/127.0.0.1/${server.address().port}'`,
    /** A model reply that waits here first. */
    before: (reply) => () => pass().then(() => reply),
    async reached(times = 1) {
      while (arrived < times) await once(arrivals, "arrival");
    },
    open: () => open(),
  };
}

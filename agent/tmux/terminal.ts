import { builtFile } from "../../system/places.ts";
import { listen, openPeer } from "../../system/rpc.ts";
import type { Exit, Hosted, Launch, Terminal } from "../host.ts";
import type { Panes } from "./panes.ts";

/** What the program in a pane, pane-main.ts, may call. */
export interface PaneMethods {
  launch(params: object): Promise<Launch>;
  exited(exit: Exit): void;
}

/** A pane that is closed before its program has connected gives no other sign. */
const CONNECT_MS = 60_000;

/**
 * A pane gets the tmux server's environment, and its command line is public and short. So it only runs pane-main.ts,
 * which fetches the real launch over a socket and reports there how it ended.
 */
export function paneTerminal(panes: Panes, name: string): Terminal {
  return async (launch, socketPath): Promise<Hosted> => {
    const { promise: exited, resolve: exit } = Promise.withResolvers<Exit>();
    const { promise: ready, resolve: release } = Promise.withResolvers<Launch>();
    const absent = setTimeout(exit, CONNECT_MS, { kind: "closed" } satisfies Exit);
    const server = await listen(socketPath, (socket) => {
      clearTimeout(absent);
      const peer = openPeer<object, PaneMethods>(socket, { launch: () => ready, exited: exit });
      void peer.closed.then(() => exit({ kind: "closed" }));
    });
    const shut = (): void => {
      clearTimeout(absent);
      server.close();
    };
    try {
      await panes.open(name, [process.execPath, builtFile("pane.js"), socketPath]);
    } catch (error) {
      shut();
      throw error;
    }
    // Only now will the pane stay when its program ends.
    release(launch);
    return {
      exited,
      async close({ keepScreen }): Promise<void> {
        shut();
        if (!keepScreen) await panes.close(name);
      },
    };
  };
}

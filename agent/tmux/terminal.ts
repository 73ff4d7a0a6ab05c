// Opens a tmux pane, and talks to the program that runs in it, pane-main.ts.

import { builtFile } from "../../system/files/places.ts";
import { openPeer, type Peer } from "../../system/net/rpc.ts";
import { listen } from "../../system/net/sockets.ts";
import type { Launch } from "../../system/process/launch.ts";
import type { Exit, Hosted, Terminal } from "../contract/host.ts";
import type { Panes, PaneWish } from "./panes.ts";

/** What the program in a pane, pane-main.ts, may call. */
export interface PaneMethods {
  /** Returns the program to run. With null, the pane only shows the text that it is sent. */
  launch(params: object): Promise<Launch | null>;
  exited(exit: Exit): void;
  typed(params: { text: string }): Promise<void>;
}

export interface ViewerMethods {
  show(params: { text: string }): void;
}

export type Viewer = Peer<ViewerMethods>;

/** A pane whose program has not connected after this time counts as closed, since tmux sends no event for that. */
const CONNECT_MS = 60_000;

export function paneTerminal(panes: Panes, wish: PaneWish): Terminal {
  return (launch, socketPath) => openPane(panes, wish, socketPath, launch, async () => {});
}

/**
 * A pane gets the tmux server's environment, and its command line is public and short. So a pane only runs
 * pane-main.ts, which fetches the real launch over a socket, and reports there how that program ended.
 */
export async function openPane(
  panes: Panes,
  wish: PaneWish,
  socketPath: string,
  launch: Launch | null,
  onTyped: (text: string) => Promise<void>,
): Promise<Hosted & { viewer: Promise<Viewer> }> {
  const { promise: exited, resolve: exit } = Promise.withResolvers<Exit>();
  const { promise: ready, resolve: release } = Promise.withResolvers<Launch | null>();
  const { promise: viewer, resolve: connected } = Promise.withResolvers<Viewer>();
  const absent = setTimeout(exit, CONNECT_MS, { kind: "closed" } satisfies Exit);
  const server = await listen(socketPath, (socket) => {
    clearTimeout(absent);
    const peer = openPeer<ViewerMethods, PaneMethods>(socket, {
      launch: () => ready,
      exited: exit,
      typed: ({ text }) => onTyped(text),
    });
    connected(peer);
    void peer.closed.then(() => exit({ kind: "closed" }));
  });
  const shut = (): void => {
    clearTimeout(absent);
    server.close();
  };
  try {
    await panes.open(wish, [process.execPath, builtFile("pane.js"), socketPath]);
  } catch (error) {
    shut();
    throw error;
  }
  // The program may start only now, when `remain-on-exit` is set. Otherwise an early failure would close its pane.
  release(launch);
  return {
    exited,
    viewer,
    async close({ keepScreen, restarts }): Promise<void> {
      shut();
      if (restarts) await panes.hold(wish.name);
      else if (!keepScreen) await panes.close(wish.name);
    },
  };
}

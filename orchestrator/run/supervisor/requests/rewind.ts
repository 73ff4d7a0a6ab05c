import { readSession } from "../../../../agent/pi/session.ts";
import { turnsOf } from "../../../../agent/pi/turns.ts";
import { usageError } from "../../../../system/error.ts";
import type { Rewind } from "../../journal/records.ts";
import type { RunState, Task } from "../../state/state.ts";

/** The conversation and the files as they were at the end of a turn. */
export function findRewind({ header }: RunState, { spec, session, checkpoints, landed }: Task, turn: number): Rewind {
  if (landed.length > 0)
    throw usageError(
      `${spec.id} has landed, so its files cannot go back`,
      `Take the landing back first: pleach undo ${header.id}`,
    );
  const entries = session === null ? [] : readSession(session);
  const turns = turnsOf(entries);
  const wanted = turns[turn - 1];
  if (!wanted)
    throw usageError(
      `${spec.id} has no turn ${turn}: it has had ${turns.length}`,
      `To see them: pleach logs ${header.id}/${spec.id}`,
    );

  // A turn that changed no file has the checkpoint of the last one before it on its own path.
  const parents = new Map(entries.map(({ id, parentId }) => [id, parentId]));
  for (let id: string | null | undefined = wanted.reply; id; id = parents.get(id)) {
    const checkpoint = checkpoints.get(id);
    if (checkpoint === null) break;
    if (checkpoint) return { ...checkpoint, entry: wanted.last };
  }
  throw usageError(`the files of turn ${turn} of ${spec.id} were not recorded`, "Choose another turn.");
}

// Keeps a view of each of several runs, and notices when a run starts or is resumed.

import { statSync } from "node:fs";
import type { RunFiles } from "../journal/files.ts";
import { RunView } from "./view.ts";

/** Nothing announces that a run has started or been resumed, so the list of runs is polled. */
const POLL_MS = 1000;

interface Known {
  view: RunView | undefined;
  bytes: number;
}

export class FollowedRuns {
  views: RunView[] = [];
  onChange: () => void = () => {};
  /** A run that is damaged or has been removed is left out, so that it does not hide the other runs. */
  onDamaged: (error: unknown) => void = () => {};
  readonly #choose: () => RunFiles[] | Promise<RunFiles[]>;
  /** By the run's folder: its view, and its journal's size at that time. An ended run is read again only if that changes. */
  #known: Map<string, Known> = new Map();
  #timer: NodeJS.Timeout | undefined;
  #refreshing: Promise<void> = Promise.resolve();
  #closed: boolean = false;

  /** `choose` lists the runs to follow, in the order in which `views` is to have them. */
  constructor(choose: () => RunFiles[] | Promise<RunFiles[]>) {
    this.#choose = choose;
  }

  /** Brings `views` up to date. After the first call, this also happens by itself every second. */
  refresh(): Promise<void> {
    this.#refreshing = this.#refreshing.then(() => this.#refresh());
    return this.#refreshing;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const view of this.views) view.close();
  }

  protected viewOf({ folder }: RunFiles): RunView | undefined {
    return this.#known.get(folder)?.view;
  }

  /** Called for each run that is found to have ended, with how much of its journal the view has read at least. */
  protected onEnded(_view: RunView, _bytes: number): void {}

  /** Called once the views are up to date. Returns whether it has found a change that they do not show. */
  protected examine(): Promise<boolean> {
    return Promise.resolve(false);
  }

  async #refresh(): Promise<void> {
    clearTimeout(this.#timer);
    const runs = await this.#choose();
    this.#known = new Map(
      await Promise.all(runs.map(async (files) => [files.folder, await this.#read(files)] as const)),
    );
    const views = [...this.#known.values()].flatMap(({ view }) => view ?? []);
    const changed = views.length !== this.views.length || views.some((view, at) => view !== this.views[at]);
    for (const view of new Set(this.views).difference(new Set(views))) view.close();
    this.views = views;
    const foundMore = await this.examine();
    if (this.#closed) return this.close();
    this.#timer = setTimeout(() => void this.refresh(), POLL_MS).unref();
    if (changed || foundMore) this.onChange();
  }

  async #read(files: RunFiles): Promise<Known> {
    const known = this.#known.get(files.folder);
    const bytes = statSync(files.journal, { throwIfNoEntry: false })?.size ?? 0;
    if (known && (known.view?.peer || known.bytes === bytes)) return known;
    const view = await RunView.open(files).catch((error: unknown) => this.onDamaged(error));
    if (!view) return { view: undefined, bytes };
    if (!view.peer) this.onEnded(view, bytes);
    view.onChange = (): void => {
      if (!this.#closed) this.onChange();
    };
    return { view, bytes };
  }
}

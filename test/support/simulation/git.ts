// As much of git as the core relies on. A commit is a few files, each with one word in it.

export class Git {
  commits = new Map();

  commit(parent, files, note = {}) {
    const id = `c${this.commits.size}`;
    this.commits.set(id, { id, parent, files, ...note });
    return id;
  }

  files(id) {
    return this.commits.get(id).files;
  }

  tree(id) {
    return JSON.stringify(Object.entries(this.files(id)).sort(([a], [b]) => a.localeCompare(b)));
  }

  changed(from, to) {
    const [before, after] = [this.files(from), this.files(to)];
    return Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  }

  /** Newest first. */
  history(id) {
    return id ? [this.commits.get(id), ...this.history(this.commits.get(id).parent)] : [];
  }

  /** What `applyChange` answers. */
  apply(onto, { base, snapshot }, note, autoMerges = false) {
    const files = { ...this.files(onto) };
    const paths = this.changed(base, snapshot).filter((path) => files[path] !== this.files(snapshot)[path]);
    const conflicts = paths.filter((path) => files[path] !== this.files(base)[path]);
    const autoMerged = autoMerges && conflicts.join() === "shared" ? conflicts : undefined;
    if (conflicts.length > 0 && !autoMerged)
      return { kind: "rejected", rejection: { kind: "conflict", files: conflicts } };
    if (paths.length === 0) return { kind: "empty" };
    for (const path of paths) {
      files[path] = this.files(snapshot)[path];
      if (files[path] === undefined) delete files[path];
    }
    // Some of what is merged without a model comes out wrong.
    if (autoMerged && /[13]$/.test(files.shared)) files.shared = "bad merge";
    return { kind: "committed", commit: this.commit(onto, files, note), autoMerged };
  }
}

const MiB = 2 ** 20;

/** What one token can cost the node. `docs/a2a-server.md` lists them. */
export const SERVER_LIMITS = {
  requestBytes: 16 * MiB,
  requestValues: 250_000,
  /** Of all its open requests together. */
  openRequestBytes: 64 * MiB,
  openRequests: 64,
  openTasks: 32,
  /** Beyond this, the oldest that have ended are forgotten. Their chains stay. */
  keptTasks: 1_000,
  partsPerMessage: 100,
  idChars: 200,
  /** Messages in a task's history. */
  history: 200,
  /** A larger result is given as a URL, and so is any that follows once a task's answer holds `inlineBytesPerTask`. */
  inlineBytes: MiB,
  inlineBytesPerTask: 4 * MiB,
  pageSize: 100,
  pageSizeWithArtifacts: 10,
} as const;

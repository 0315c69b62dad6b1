const KiB = 1024;
const MiB = 1024 * KiB;

/** Every ceiling on what people and peers may bring. `docs/sdk.md` lists them for users. */
export const LIMITS = {
  stepsPerChain: 25_000,
  stepIdChars: 200,
  nameChars: 200,
  goalChars: 100_000,
  reasonChars: 2_000,
  capabilities: 100,
  trustedAgents: 1_000,
  /** In a beat. */
  addresses: 8,
  concurrency: 1_000,
  retries: 10_000,
  artifactsPerResult: 1_000,
  /** One memo, artifact or plan. */
  contentBytes: 64 * MiB,
  /** A memo or plan up to this size travels inside its act or commit; a larger one travels as a blob. */
  inlineTextBytes: 2 * KiB,
  inlineUpdateBytes: 192 * KiB,
  /** Every member fetches an artifact up to this size at once, and a larger one when asked. */
  eagerArtifactBytes: 64 * KiB,
  blobChunkBytes: 256 * KiB,
  actBytes: 256 * KiB,
  commitBytes: 1536 * KiB,
  /** One message between peers, by gossip or on a stream. */
  frameBytes: 2 * MiB,
  itemsPerSignature: 64,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= MiB) return `${Number((bytes / MiB).toFixed(1))} MiB`;
  return bytes >= KiB ? `${Number((bytes / KiB).toFixed(1))} KiB` : `${bytes} B`;
}

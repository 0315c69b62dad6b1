/** The caller's side of files: its own process reads each path, and a result names what the node was sent. */
import { isUtf8 } from 'node:buffer';
import { basename, join, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, SocietyError } from '../errors.js';
import { requireFileWithinLimit } from '../files/limits.js';
import { type PathContent, readPath } from '../files/read-path.js';
import { ByteReader, type Files, HeldFile, isText } from '../files/streams.js';
import { type WriteOptions, writePath } from '../files/write-path.js';
import { artifactCidSchema } from '../protocol/content.js';
import { LIMITS } from '../protocol/limits.js';
import { type ArtifactInput, givenArtifactSchema, type SubmittedArtifact } from './artifacts.js';
import { DIFF } from './diffs.js';
import { usageIn, type WorkHandler } from './engine.js';
import { parseInput } from './parse.js';

const LEFT_OUT_NAMED = 5;

export function leftOutNote(paths: readonly string[]): string {
  const named = paths.slice(0, LEFT_OUT_NAMED).map((path) => JSON.stringify(path));
  const more = paths.length > LEFT_OUT_NAMED ? ` and ${paths.length - LEFT_OUT_NAMED} more` : '';
  return `Left out of the artifacts, as links and special files are: ${named.join(', ')}${more}.`;
}

export const withNotes = (memo: string | undefined, notes: readonly string[]): string =>
  [memo, ...notes].filter(Boolean).join('\n\n');

/** Short text becomes a text artifact, which reviewers and later steps are shown. So does a diff of any length. */
export async function attach(
  files: Files,
  { content, path, ...described }: ArtifactInput,
  { label = path ?? `The artifact "${described.name ?? described.artifact_type}"`, signal }: AttachOptions = {},
): Promise<{ artifact: SubmittedArtifact; leftOut: string[] }> {
  if (typeof content === 'string') return { artifact: { ...described, content }, leftOut: [] };
  const named = path === undefined ? described : { ...described, name: described.name ?? basename(resolve(path)) };
  let file: PathContent = content
    ? { ...(content instanceof HeldFile && content.listing), size: content.length, bytes: [content], leftOut: [] }
    : await readPath(path as string, label);
  requireFileWithinLimit(label, file.size);
  const isDiff = described.artifact_type === DIFF;
  if (!file.entries && (isDiff ? file.size <= LIMITS.contentBytes : file.size <= LIMITS.eagerArtifactBytes)) {
    const bytes = await new ByteReader(file.bytes).read(Number.POSITIVE_INFINITY);
    if (isDiff ? isUtf8(bytes) : !file.executable && isText(bytes))
      return { artifact: { ...named, content: bytes.toString() }, leftOut: [] };
    file = { ...file, bytes: [bytes] };
  }
  const { upload } = await files.upload(file, { label, signal });
  return { artifact: { ...named, upload }, leftOut: file.leftOut.map((entry) => join(named.name ?? '', entry)) };
}

interface AttachOptions {
  /** What to call it in an error. */
  label?: string;
  signal?: AbortSignal;
}

const isLocal = (artifact: Partial<ArtifactInput> | null): boolean =>
  artifact?.path !== undefined || artifact?.content instanceof Uint8Array;

/** Anything else is left for the node to check. */
export function hasLocalFiles(result: unknown): result is { memo?: unknown; artifacts: ArtifactInput[] } {
  const { artifacts } = (result ?? {}) as { artifacts?: unknown };
  return Array.isArray(artifacts) && artifacts.some(isLocal);
}

const localSchema = z.object({
  memo: z.string().optional(),
  artifacts: z.array(givenArtifactSchema.optional()).max(LIMITS.artifactsPerResult),
});

export async function attachAll<Result extends { artifacts: ArtifactInput[] }>(
  files: Files,
  result: Result,
  signal: AbortSignal | undefined,
): Promise<Result> {
  const local = result.artifacts.map((one) => (isLocal(one) ? one : undefined));
  const { memo, artifacts: checked } = parseInput(localSchema, { ...result, artifacts: local });
  const artifacts = [...result.artifacts];
  let leftOut: string[] = [];
  for (const [at, given] of checked.entries()) {
    if (!given) continue;
    const attached = await attach(files, given, { signal });
    artifacts[at] = attached.artifact;
    leftOut = leftOut.concat(attached.leftOut);
  }
  return { ...result, artifacts, memo: leftOut.length > 0 ? withNotes(memo, [leftOutNote(leftOut)]) : memo };
}

/** It keeps the handler's own properties, which mark it for the engine. */
export function attachingFiles(handler: WorkHandler, files: Files): WorkHandler {
  const attaching: WorkHandler = async (step, context) => {
    filesByAttempt.set(context.signal, files);
    const outcome = await handler(step, context);
    if (!hasLocalFiles(outcome)) return outcome;
    return attachAll(files, outcome, context.signal).catch((error: unknown) => {
      // What the attempt used still counts toward a budget.
      throw Object.assign(new Error(messageOf(error)), usageIn(outcome));
    });
  };
  return Object.assign(attaching, handler);
}

/** The node's files, for a built-in handler that a program has made without knowing which node will run it. */
export const filesOfAttempt = (signal: AbortSignal): Files | undefined => filesByAttempt.get(signal);
const filesByAttempt = new WeakMap<AbortSignal, Files>();

export interface SavedArtifact {
  cid: string;
  size: number;
  /** Absolute. */
  path: string;
}

const saveSchema = z.object({ cid: artifactCidSchema, path: z.string().min(1) });

export async function saveArtifact(
  files: Pick<Files, 'download'>,
  given: { cid: string; path: string },
  options: WriteOptions = {},
): Promise<SavedArtifact> {
  const { cid, path } = parseInput(saveSchema, given);
  if (options.signal?.aborted) throw new SocietyError('aborted', 'The call was aborted.');
  const file = await files.download(cid, options);
  await writePath(path, file, options);
  return { cid, size: file.size, path: resolve(path) };
}

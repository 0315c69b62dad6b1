/** A completed chain's final results as its task's artifacts. */
import type { Artifact, Part } from '@a2a-js/sdk';
import { makeZip } from 'client-zip';
import { ByteReader, type Files } from '../../files/streams.js';
import type { Chain } from '../../operations/shapes.js';
import { type Finished, finalSteps } from '../../views/final-steps.js';
import { bytesPart, dataPart, textPart, urlPart } from '../parts.js';
import { FILE_STEP } from './file-step.js';
import { SERVER_LIMITS } from './limits.js';

/** A memo, an output or an artifact of a step. */
interface Result {
  readonly id: string;
  readonly form: 'text' | 'data' | 'file' | 'folder';
  readonly name: string;
  readonly mediaType: string;
  readonly size: number;
  /** Unset only if `content` is there. */
  readonly cid?: string;
  readonly content?: string;
}

const FILE_TYPE = 'application/octet-stream';

function resultsOfStep({ step_id, result }: Finished): Result[] {
  const { memo, omitted_memo, output, omitted_output, artifacts } = result;
  const held = (content?: string) => (content ? { content, size: Buffer.byteLength(content) } : undefined);
  const text = omitted_memo ?? held(memo);
  const data = omitted_output ?? held(JSON.stringify(output ?? undefined));
  const results: Result[] = [];
  if (text) results.push({ ...text, id: `${step_id}:memo`, form: 'text', name: 'memo', mediaType: 'text/plain' });
  if (data)
    results.push({ ...data, id: `${step_id}:output`, form: 'data', name: 'output', mediaType: 'application/json' });
  for (const [at, { artifact_type, name, media_type, kind, cid, size, content }] of artifacts.entries()) {
    const described =
      kind === 'folder'
        ? { name: `${name ?? artifact_type}.zip`, mediaType: 'application/zip' }
        : { name: name ?? artifact_type, mediaType: media_type ?? (kind ? FILE_TYPE : 'text/plain') };
    const form = kind ?? (name === undefined ? 'text' : 'file');
    results.push({ ...described, id: `${step_id}:${at}`, form, cid, size, content });
  }
  return results;
}

export function resultsOf(chain: Chain): Result[] {
  if (chain.status !== 'completed') return [];
  return finalSteps(chain).flatMap((step) => (step.step_id === FILE_STEP ? [] : resultsOfStep(step)));
}

/** A folder is given as a ZIP file. */
export async function bytesOf(files: Files, cid: string, signal: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
  const { entries, bytes } = await files.download(cid, { signal });
  const reader = new ByteReader(bytes);
  if (!entries) return reader.rest();
  const members = entries.map(({ path: name, size, executable }) =>
    size === undefined ? { name } : { name, input: reader.take(size), mode: executable ? 0o755 : 0o644 },
  );
  return (async function* () {
    try {
      yield* makeZip(members);
    } finally {
      await reader.close();
    }
  })();
}

interface Source {
  readonly files: Files;
  readonly signal: AbortSignal;
  urlOf(cid: string): string;
}

async function inlinePartOf({ form, name, mediaType, cid, content }: Result, { files, signal }: Source): Promise<Part> {
  const bytes =
    content === undefined
      ? await new ByteReader(await bytesOf(files, cid as string, signal)).read(Number.POSITIVE_INFINITY)
      : Buffer.from(content);
  if (form === 'text') return { ...textPart(bytes.toString()), mediaType };
  return form === 'data' ? dataPart(JSON.parse(bytes.toString())) : bytesPart({ bytes, name, mediaType });
}

export async function artifactsOf(chain: Chain, source: Source): Promise<Artifact[]> {
  const artifacts: Artifact[] = [];
  let left = SERVER_LIMITS.inlineBytesPerTask;
  for (const result of resultsOf(chain)) {
    const { id, form, name, mediaType, cid, size } = result;
    // The size of a folder's ZIP file is not known in advance.
    const isLinked = cid !== undefined && (form === 'folder' || size > Math.min(left, SERVER_LIMITS.inlineBytes));
    if (!isLinked) left -= size;
    const part = isLinked ? urlPart({ url: source.urlOf(cid), name, mediaType }) : await inlinePartOf(result, source);
    artifacts.push({ artifactId: id, name, description: '', parts: [part], metadata: undefined, extensions: [] });
  }
  return artifacts;
}

/** A worker gives a direct reply, as opposed to a piece of work, as a lone text artifact of the type `message`. */
export function directReplyOf(chain: Chain): string | undefined {
  const [only, another] = resultsOf(chain);
  return only?.form === 'text' && only.name === 'message' && !another ? only.content : undefined;
}

/**
 * Git bundles, which are a list of commits and then a pack. The list is read and written here, so that no name in a
 * peer's bundle ever reaches git.
 */
import { SocietyError } from '../../errors.js';
import { ByteReader, type Files } from '../../files/streams.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { untimed } from '../../node/service/work/untimed.js';
import { formatBytes } from '../../protocol/limits.js';
import { MAX_ENCODED_SECRET_CHARS } from '../../secrets/secrets.js';
import type { Raw } from '../edits/git.js';
import { type Git, linesOf, textOf } from './git.js';
import type { Scratch } from './scratch.js';

/** Of the objects in one bundle, before compression. */
export const MAX_OBJECT_BYTES = 2 ** 30;
const MAX_HEADER_BYTES = 2 ** 20;
/** Harmless faults that old tools have left in many histories. */
const TOLERATED = ['zeroPaddedFilemode', 'badFilemode', 'badTimezone', 'zeroPaddedDate', 'missingSpaceBeforeDate'];
const STRICT = `--strict=${TOLERATED.map((fault) => `${fault}=ignore`).join(',')}`;

export interface Objects {
  /** A line for each: its ID, and then the path of a file or folder. */
  readonly list: Raw;
  /** The commits that they build on. */
  readonly prerequisites: string[];
}

const idsIn = (list: Raw): Raw => list.replace(/ .*/g, '');

/** `range` is as `git rev-list` takes it. Throws if an object is missing, or they are too large. */
export async function objectsIn(git: Git, range: readonly string[]): Promise<Objects> {
  const lines = linesOf(
    await git.run(['rev-list', '--objects', '--boundary', '--stdin'], { input: `${range.join('\n')}\n` }),
  );
  const list = lines.flatMap((line) => (line.startsWith('-') ? [] : `${line}\n`)).join('');
  const sizes = linesOf(await git.run(['cat-file', '--batch-check=%(objectsize)'], { input: idsIn(list) }));
  if (sizes.reduce((sum, size) => sum + Number(size), 0) > MAX_OBJECT_BYTES)
    throw new SocietyError('too_large', `The commits hold more than ${formatBytes(MAX_OBJECT_BYTES)}.`);
  return { list, prerequisites: lines.flatMap((line) => (line.startsWith('-') ? line.slice(1) : [])) };
}

async function holdsSecret(git: Git, ids: readonly string[]): Promise<boolean> {
  const secrets = knownSecrets();
  let tail: Buffer = Buffer.alloc(0);
  for await (const chunk of git.stream(['cat-file', '--batch', '--buffer'], {
    input: ids.map((id) => `${id}\n`).join(''),
  })) {
    const bytes = Buffer.concat([tail, chunk]);
    if (secrets.occurInBytes(bytes)) return true;
    tail = bytes.subarray(-MAX_ENCODED_SECRET_CHARS);
  }
  return false;
}

/** A pack is compressed, so the node's own search of an upload would find nothing in it. */
export async function requireNoSecret(git: Git, { list }: Objects): Promise<void> {
  let lines = linesOf(list);
  const hasOne = (some: Raw[]): Promise<boolean> => holdsSecret(git, some.map(idsIn));
  if (!(await hasOne(lines))) return;
  while (lines.length > 1) {
    const half = lines.splice(0, lines.length >> 1);
    if (await hasOne(half)) lines = half;
  }
  const path = textOf(/ (.*)/s.exec(lines[0] ?? '')?.[1] ?? '');
  const where = path ? JSON.stringify(knownSecrets().mask(path)) : "A file's name or a commit's message";
  throw new SocietyError('invalid_input', `${where} holds a secret, which cannot be masked in a commit.`);
}

/** One thread gives the same bytes each time, and so the same file in the room. */
export const packOf = (git: Git, { list }: Objects): AsyncGenerator<Buffer> =>
  git.stream(['pack-objects', '--stdout', '--quiet', '--threads=1', '--delta-base-offset'], { input: list });

/** Resolves to the upload. The objects must have been searched for secrets. */
export async function uploadBundle(
  { git, clone }: Scratch,
  files: Files,
  head: string,
  objects: Objects,
): Promise<string> {
  const version =
    clone.objectFormat === 'sha1' ? ['# v2 git bundle'] : ['# v3 git bundle', `@object-format=${clone.objectFormat}`];
  async function* bytes(): AsyncGenerator<Buffer> {
    yield Buffer.from([...version, ...objects.prerequisites.map((id) => `-${id} `), `${head} HEAD`, '\n'].join('\n'));
    yield* packOf(git, objects);
  }
  return (await files.upload({ bytes: bytes() }, { label: 'The bundle', signal: git.signal })).upload;
}

export async function addPack(git: Git, pack: AsyncIterable<Uint8Array>): Promise<void> {
  await git.run(['index-pack', '--stdin', '--fix-thin', STRICT], { input: pack });
}

/** Resolves to false, having added nothing, if a commit that the bundle builds on is not here. */
export async function addBundle({ git }: Scratch, files: Files, cid: string): Promise<boolean> {
  const { signal } = git;
  const reader = new ByteReader((await untimed(signal, files.download(cid, { signal }))).bytes);
  try {
    const start = await reader.read(MAX_HEADER_BYTES);
    const end = start.indexOf('\n\n');
    const header = start.toString('latin1', 0, Math.max(end, 0));
    if (!/^# v[23] git bundle\n/.test(header)) throw new SocietyError('invalid_input', 'It is not a git bundle.');
    const needed = [...header.matchAll(/^-([0-9a-f]{40,64})\b/gm)].map(([, id]) => `${id}\n`);
    if (/ missing$/m.test(await git.run(['cat-file', '--batch-check'], { input: needed.join('') }))) return false;
    async function* pack(): AsyncGenerator<Uint8Array> {
      yield start.subarray(end + 2);
      yield* reader.take();
    }
    await addPack(git, pack());
    return true;
  } finally {
    await reader.close();
  }
}

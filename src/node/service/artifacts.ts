/** Gives callers an artifact's bytes, from this node or else from the members of a room that refers to it. */

import { isUtf8 } from 'node:buffer';
import { raceSignal } from 'race-signal';
import { messageOf, SocietyError } from '../../errors.js';
import { ByteReader, type Files } from '../../files/streams.js';
import { shortDid } from '../../identity/did.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS, type OutputOf } from '../../operations/table.js';
import { chunkCountOf, isFileCid } from '../../protocol/content.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { listingSchema } from '../../protocol/manifest.js';
import { attachmentsOfWorkspace } from '../../protocol/workspace.js';
import type { Room } from '../room.js';
import { lookFor, type Service } from './service.js';

type Download = Awaited<ReturnType<Files['download']>>;

/** A member that took a mission from a snapshot has seen no commit that mentions the running cycle's base. */
function isBaseOfWorkIn({ ledger }: Room, cid: string): boolean {
  const bundles = [...ledger.activeChains()].flatMap(({ state }) => attachmentsOfWorkspace(state.header.workspace));
  return (
    bundles.some((bundle) => bundle.cid === cid) || [...ledger.parked.all()].some((one) => one.bundles?.includes(cid))
  );
}

async function roomWith(node: Service, cid: string): Promise<Room> {
  const { rooms } = node;
  const room = await lookFor(
    node,
    () =>
      rooms.all.find(({ ledger: { blobs } }) => blobs.fileOf(cid)?.isWhole) ??
      rooms.all.find(({ ledger: { blobs } }) => blobs.mentionOf(cid) || blobs.fileOf(cid) || blobs.get(cid)) ??
      rooms.all.find((one) => isBaseOfWorkIn(one, cid)),
  );
  if (!room) throw new SocietyError('not_found', `Nothing in this node's rooms refers to ${cid}.`);
  return room;
}

async function openText(room: Room, cid: string): Promise<Download> {
  const mention = room.ledger.blobs.mentionOf(cid);
  if (mention && !(await room.submit('fetchBlobs', [mention], [mention.holder]))) {
    throw new SocietyError(
      'unavailable',
      `No member in reach has ${cid}. Try again when ${shortDid(mention.holder)} is back.`,
    );
  }
  const bytes = room.ledger.blobs.require(cid);
  return { size: bytes.length, bytes: [bytes] };
}

async function openFile({ self }: Service, room: Room, cid: string): Promise<Download> {
  const { files } = room;
  async function fetch(): Promise<void> {
    const holder = room.ledger.blobs.mentionOf(cid)?.holder ?? self.did;
    const fault = await room.submit('fetchFile', { cid }, holder);
    if (fault) throw fault;
  }
  async function repaired<Part>(read: () => Promise<Part | undefined>): Promise<Part> {
    const part = await read();
    if (part) return part;
    files.markDamaged(cid);
    await fetch();
    const again = await read();
    if (!again) throw new SocietyError('storage_failed', `${cid} was damaged again as it was stored. Check the disk.`);
    return again;
  }

  await fetch();
  const { manifest } = await repaired(() => files.manifest(cid));
  async function* bytes(): AsyncGenerator<Uint8Array> {
    const unpin = files.pin(cid);
    try {
      for (let index = 0; index < chunkCountOf(manifest.size); index++)
        yield await repaired(() => files.chunk(cid, manifest, index));
    } finally {
      unpin();
    }
  }
  return { size: manifest.size, executable: manifest.executable, entries: manifest.entries, bytes: bytes() };
}

const open = (node: Service, room: Room, cid: string): Promise<Download> =>
  isFileCid(cid) ? openFile(node, room, cid) : openText(room, cid);

export async function artifactText(node: Service, cid: string): Promise<OutputOf<'getArtifact'>> {
  const refuse = (code: 'invalid_input' | 'too_large', what: string): SocietyError =>
    new SocietyError(code, `${cid} is ${what}. Write it out with saveArtifact, or: artifact get ${cid} -o PATH`);
  const tooLarge = (): SocietyError => refuse('too_large', `over ${formatBytes(LIMITS.contentBytes)}`);
  const room = await roomWith(node, cid);
  if ((room.ledger.blobs.mentionOf(cid)?.size ?? 0) > LIMITS.contentBytes) throw tooLarge();
  const { size, entries, bytes } = await open(node, room, cid);
  if (entries) throw refuse('invalid_input', 'a folder');
  if (size > LIMITS.contentBytes) throw tooLarge();
  const whole = await new ByteReader(bytes).read(Number.POSITIVE_INFINITY);
  if (!isUtf8(whole)) throw refuse('invalid_input', 'not text');
  return { cid, size, content: whole.toString() };
}

/** Neither call changes a log, so a failure ends only the call. */
export function filesOf(node: Service): Files {
  async function guarded<Result>(
    given: AbortSignal | undefined,
    task: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const signal = given ? AbortSignal.any([given, node.closing]) : node.closing;
    try {
      signal.throwIfAborted();
      return await task(signal);
    } catch (cause) {
      node.closing.throwIfAborted();
      if (given?.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause });
      if (cause instanceof SocietyError) throw new SocietyError(cause.code, node.secrets.mask(cause.message));
      throw new SocietyError('internal', `The file could not be passed on: ${messageOf(cause)}`, { cause });
    }
  }
  return {
    upload: ({ bytes, ...listing }, { label, signal }) =>
      guarded(signal, (ending) => node.uploads.add({ ...parseInput(listingSchema, listing), bytes }, label, ending)),
    download: (given, { signal }) =>
      guarded(signal, async (ending) => {
        const { cid } = parseInput(OPERATIONS.getArtifact.input, { cid: given });
        return raceSignal(open(node, await roomWith(node, cid), cid), ending);
      }),
  };
}

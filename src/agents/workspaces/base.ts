/** How a plan's base commit gets to the members that lack it. Those that have it fetch nothing. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import type { PinnedBase } from '../../node/ports/repositories.js';
import type { Workspace } from '../../protocol/workspace.js';
import { addBundle, type Objects, objectsIn, requireNoSecret, uploadBundle } from './bundles.js';
import type { Scratch } from './scratch.js';

/** A clone that is further behind than this gets the base's files alone. */
const HISTORY_COMMITS = 100;

export async function bundleBase(scratch: Scratch, files: Files, base: string): Promise<PinnedBase> {
  const { git } = scratch;
  let fault = '';
  async function bundle(listing: Promise<Objects>): Promise<{ upload?: string; isWhole?: boolean }> {
    try {
      const objects = await listing;
      await requireNoSecret(git, objects);
      return { upload: await uploadBundle(scratch, files, base, objects), isWhole: objects.prerequisites.length === 0 };
    } catch (error) {
      git.signal.throwIfAborted();
      fault = messageOf(error);
      return {};
    }
  }
  const older = [(await git.commitOf(`${base}~${HISTORY_COMMITS}`)) ?? [], scratch.shallow].flat();
  const history = older.includes(base) ? {} : await bundle(objectsIn(git, [base, ...older.map((id) => `^${id}`)]));
  if (history.isWhole) return { base, history: history.upload, warnings: [] };

  await scratch.markShallow(base);
  const snapshot = await bundle(objectsIn(git, [base]));
  const message = `The files of the base commit are not offered to the room. ${fault}`;
  const warning = { code: 'base_not_shared', message, remedy: 'Members that lack the commit must fetch it with git.' };
  return { base, history: history.upload, snapshot: snapshot.upload, warnings: snapshot.upload ? [] : [warning] };
}

/** Resolves to whether the base is now here with its history, as far as the operator's clone has any. */
export async function obtainBase(
  scratch: Scratch,
  files: Files,
  { repo, base, history, snapshot }: Workspace,
): Promise<boolean> {
  const isHere = async (): Promise<boolean> => (await scratch.git.commitOf(base)) === base;
  if (await isHere()) return true;
  let cause = '';
  try {
    if (history && (await addBundle(scratch, files, history.cid)) && (await isHere())) return true;
    if (snapshot) await scratch.markShallow(base);
    if (snapshot && (await addBundle(scratch, files, snapshot.cid)) && (await isHere())) return false;
  } catch (error) {
    scratch.git.signal.throwIfAborted();
    cause = ` ${messageOf(error)}`;
  }
  const message = `This node's clone of "${repo}" lacks the base commit ${base}, and the room could not supply it. Fetch it with git.${cause}`;
  throw new SocietyError('unavailable', message);
}

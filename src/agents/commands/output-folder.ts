/** Turns what a command has left in `SOCIETY_OUTPUT_DIR`, and any output that is not text, into its result's artifacts. */
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import type { SubmittedArtifact } from '../../operations/artifacts.js';
import { attach, leftOutNote, withNotes } from '../../operations/attach.js';
import type { WorkOutcome } from '../../operations/engine.js';
import { LIMITS } from '../../protocol/limits.js';

const FOLDER = '$SOCIETY_OUTPUT_DIR';
const STDOUT = 'stdout';

export interface Outputs {
  readonly artifacts: SubmittedArtifact[];
  /** For the memo. */
  readonly notes: string[];
  /** Why the folder could not be attached. */
  fault?: string;
}

async function attachFolder(outputs: Outputs, top: string, files: Files, signal: AbortSignal): Promise<void> {
  const stats = await lstat(top).catch(() => undefined);
  if (stats && !stats.isDirectory()) throw new Error(`${FOLDER} is no longer a folder.`);
  const entries = stats ? await readdir(top, { withFileTypes: true }) : [];
  if (entries.length >= LIMITS.artifactsPerResult)
    throw new Error(`${FOLDER} must hold fewer than ${LIMITS.artifactsPerResult} entries. Put them in a folder there.`);
  let leftOut: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const { name } = entry;
    if (entry.isFile() || entry.isDirectory()) {
      const given = { artifact_type: entry.isFile() ? 'file' : 'folder', name, path: join(top, name) };
      const attached = await attach(files, given, { label: `${FOLDER}/${name}`, signal });
      outputs.artifacts.push(attached.artifact);
      leftOut = leftOut.concat(attached.leftOut);
    } else leftOut.push(name);
  }
  if (leftOut.length > 0) outputs.notes.push(leftOutNote(leftOut));
}

/** Call once all of the command's processes have ended, so that none can swap a file for a link. */
export async function collectOutputs(
  top: string,
  exactStdout: Uint8Array | undefined,
  files: Files,
  signal: AbortSignal,
): Promise<Outputs> {
  const outputs: Outputs = { artifacts: [], notes: [] };
  await attachFolder(outputs, top, files, signal).catch((error: unknown) => {
    outputs.fault = messageOf(error);
  });
  if (!exactStdout) return outputs;
  const given = { artifact_type: STDOUT, name: STDOUT, content: exactStdout };
  const fate = await attach(files, given, { label: 'It', signal }).then(
    ({ artifact }) => {
      outputs.artifacts.push(artifact);
      return `Its exact bytes are the artifact "${STDOUT}".`;
    },
    (error: unknown) => `Its exact bytes were not kept. ${messageOf(error)}`,
  );
  outputs.notes.push(`The command's output is not UTF-8. ${fate}`);
  return outputs;
}

/** A verdict has no artifacts. */
export function withOutputs(outcome: WorkOutcome, { artifacts, notes, fault }: Outputs): WorkOutcome {
  const result = typeof outcome === 'string' ? { memo: outcome } : outcome;
  if ('decision' in result || (artifacts.length + notes.length === 0 && fault === undefined)) return outcome;
  if (fault === undefined)
    return { ...result, memo: withNotes(result.memo, notes), artifacts: [...(result.artifacts ?? []), ...artifacts] };
  const said = result.memo ? [`The command said: ${result.memo}`] : [];
  return { status: 'failed', memo: withNotes(fault, said), cost: result.cost, tokens: result.tokens };
}

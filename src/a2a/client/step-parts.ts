/** A step as the parts of a message: its prompt, and the files of its inputs. */
import type { Part } from '@a2a-js/sdk';
import { resultsGivenTo } from '../../agents/commands/input-folder.js';
import { briefOf, COMMAND_PROMPT_CHARS, howToAnswer } from '../../agents/prompt.js';
import { SocietyError } from '../../errors.js';
import { namesIn } from '../../files/free-path.js';
import { ByteReader, type Files } from '../../files/streams.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { Artifact } from '../../operations/artifacts.js';
import type { HeldStep } from '../../operations/shapes.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { BUNDLE } from '../../protocol/workspace.js';
import { bytesPart, fileNameOf, textPart } from '../parts.js';

/** The files travel inside one request, which both sides hold in memory. */
const MAX_INPUT_BYTES = 32 * 2 ** 20;

const HOW_TO_DELIVER =
  'Answer with your work and nothing else. Its text becomes the result of this step, and any file among your artifacts is attached to it.';
const FILES_ARE_ATTACHED = "Each input's files are attached to this message, with names that start with `STEP_ID/`.";
const DATA_IS_OUTPUT = 'You may instead give the output as a data part.';
const HOW_TO_EDIT =
  'This step is to change files that you cannot reach. Give your changes as one unified diff, in a file named `changes.diff`.';

function promptFor(step: HeldStep, hasFiles: boolean): string {
  return [
    // The worktree is on this machine, where the agent is not.
    briefOf({ ...step, workspace: undefined }, COMMAND_PROMPT_CHARS),
    ...(hasFiles ? [FILES_ARE_ATTACHED] : []),
    '## How to answer',
    ...(step.edits ? [HOW_TO_EDIT] : []),
    howToAnswer(step, HOW_TO_DELIVER),
    ...(step.output && step.kind !== 'review' ? [DATA_IS_OUTPUT] : []),
  ].join('\n\n');
}

/** A folder becomes one part for each of its files. */
async function partsOf(artifact: Artifact, name: string, files: Files, signal: AbortSignal): Promise<Part[]> {
  const { cid, content, kind, media_type } = artifact;
  const binary = 'application/octet-stream';
  const mediaType = media_type ?? (kind ? binary : 'text/plain');
  if (content !== undefined) return [bytesPart({ bytes: Buffer.from(content), name, mediaType })];
  const { bytes, size, entries } = await files.download(cid, { signal });
  const reader = new ByteReader(bytes);
  try {
    if (!entries) return [bytesPart({ bytes: await reader.read(size), name, mediaType })];
    const parts: Part[] = [];
    for (const { path, size } of entries)
      if (size !== undefined)
        parts.push(bytesPart({ bytes: await reader.read(size), name: `${name}/${path}`, mediaType: binary }));
    return parts;
  } finally {
    await reader.close();
  }
}

function refuse(excess: string): never {
  throw new SocietyError('too_large', `The step's input files cannot be sent to the A2A agent: ${excess}.`);
}

export async function stepParts(
  step: HeldStep,
  { files, takesOnlyText }: { files: Files; takesOnlyText: boolean },
  signal: AbortSignal,
): Promise<Part[]> {
  // Short text is in the prompt already. A bundle is for a clone of the repository, which the agent does not have.
  const isSent = ({ artifact_type, name, content }: Artifact): boolean =>
    !(step.workspace && artifact_type === BUNDLE) && (content === undefined || (name !== undefined && !takesOnlyText));
  const byStep = new Map(resultsGivenTo(step).map(({ step_id, artifacts }) => [step_id, artifacts.filter(isSent)]));
  const total = [...byStep.values()].flat().reduce((sum, { size }) => sum + size, 0);
  if (total > MAX_INPUT_BYTES)
    refuse(`they have ${formatBytes(total)}, and the limit is ${formatBytes(MAX_INPUT_BYTES)}`);

  let attached: Part[] = [];
  for (const [id, artifacts] of byStep) {
    const taken = new Set<string>();
    for (const artifact of artifacts) {
      const name = [...namesIn(id), fileNameOf(artifact.name ?? artifact.artifact_type, taken)].join('/');
      attached = attached.concat(await partsOf(artifact, name, files, signal));
      if (attached.length > LIMITS.artifactsPerResult) refuse(`there are more than ${LIMITS.artifactsPerResult}`);
    }
  }
  return [textPart(knownSecrets().mask(promptFor(step, attached.length > 0))), ...attached];
}

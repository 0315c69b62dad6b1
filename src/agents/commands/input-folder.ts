/** Writes the artifacts of a step's inputs to `SOCIETY_INPUT_DIR`, in a folder for each step. */
import { mkdirSync } from 'node:fs';
import { freeBytesAt } from '../../files/free-bytes.js';
import { freePath, namesIn } from '../../files/free-path.js';
import { lackOfSpace } from '../../files/limits.js';
import type { Files } from '../../files/streams.js';
import { type WriteOptions, writePath } from '../../files/write-path.js';
import type { Artifact } from '../../operations/artifacts.js';
import type { HeldStep } from '../../operations/shapes.js';

/** An ID that needs no change gets its own name, and `a` is made before `a/b`. */
function foldersFor(top: string, ids: readonly string[]): Map<string, string> {
  const rank = (id: string): number => 2 * namesIn(id).length + Number(namesIn(id).join('/') !== id);
  const folders = new Map<string, string>();
  for (const id of [...new Set(ids)].sort((a, b) => rank(a) - rank(b))) {
    const folder = freePath(top, id);
    mkdirSync(folder);
    folders.set(id, folder);
  }
  return folders;
}

/** Writes each result's artifacts into a folder named for its step, and returns them by step with their paths. */
export async function writeArtifacts(
  top: string,
  results: readonly { step_id: string; artifacts: readonly Artifact[] }[],
  files: Files,
  options: WriteOptions,
): Promise<Map<string, (Artifact & { path: string })[]>> {
  // A result may name one file many times, and the copies are made beside the node's store.
  const copies = new Map(results.map(({ step_id, artifacts }) => [step_id, artifacts.filter(({ kind }) => kind)]));
  const bytes = [...copies.values()].flat().reduce((sum, { size }) => sum + size, 0);
  const lack = bytes > 0 && lackOfSpace(await freeBytesAt(top), bytes);
  if (lack) throw lack;

  const folders = foldersFor(
    top,
    results.map(({ step_id }) => step_id),
  );
  const written = new Map<string, (Artifact & { path: string })[]>();
  for (const { step_id, artifacts } of results) {
    // Several reviews among the inputs can have one subject.
    if (written.has(step_id)) continue;
    const placed = [];
    const lastNumbers = new Map<string, number>();
    for (const artifact of artifacts) {
      const { cid, name, artifact_type, content } = artifact;
      const path = freePath(folders.get(step_id) as string, name ?? artifact_type, lastNumbers);
      const text = content === undefined ? undefined : Buffer.from(content);
      const file = text ? { size: text.length, bytes: [text] } : await files.download(cid, options);
      await writePath(path, file, options);
      placed.push({ ...artifact, path });
    }
    written.set(step_id, placed);
  }
  return written;
}

export function resultsGivenTo({ step_id, inputs, previous }: HeldStep) {
  const given = inputs.flatMap((input) => [input, ...(input.subjects ?? [])]);
  return [...given, ...(previous ? [{ step_id, artifacts: previous.artifacts }] : [])];
}

/** Returns the step with the `path` of each artifact, since a name may have had to change. */
export async function writeInputs(top: string, step: HeldStep, files: Files, signal: AbortSignal): Promise<HeldStep> {
  const written = await writeArtifacts(top, resultsGivenTo(step), files, { signal, isTemporary: true });
  const withPaths = <Result extends { step_id: string }>(result: Result) => ({
    ...result,
    artifacts: written.get(result.step_id) ?? [],
  });
  return {
    ...step,
    inputs: step.inputs.map((input) => ({ ...withPaths(input), subjects: input.subjects?.map(withPaths) })),
    previous: step.previous && { ...step.previous, artifacts: written.get(step.step_id) ?? [] },
  };
}

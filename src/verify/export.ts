/**
 * A history as JSON text with exactly one spelling and a checksum, so that no byte of it can change unnoticed. The
 * checksum only shows damage: whoever edits a file can compute it again, and is then caught by the signatures.
 */

import { constants } from 'node:buffer';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { atOnce, type Job, mapping } from '../job.js';
import { hashOf, safeParse } from '../protocol/codec.js';
import { logIdSchema } from '../protocol/ids.js';
import { formatBytes } from '../protocol/limits.js';
import { type Signed, sizeOf } from '../protocol/signed.js';
import { attachmentsOfCommit } from './blobs.js';
import type { History, Verification } from './history.js';
import { open } from './links.js';
import { parseJson } from './plan.js';
import { Problems } from './problems.js';
import { snapshotCommitOf } from './snapshot.js';
import { verifyHistory } from './verify.js';

const FORMAT = 'society-node-export';
/** Version 2 starts from a snapshot. A whole history is still written as version 1, which every release can verify. */
const VERSION = 2;

/** What fits in one string once it is base64, with room to spare for the JSON around it. */
const MAX_EXPORT_BYTES = Math.floor(constants.MAX_STRING_LENGTH * 0.7);

const spelledSchema = z.strictObject({ body: z.string(), path: z.string(), sig: z.string() });
const labelSchema = z.object({ format: z.literal(FORMAT), version: z.int() });
const fileSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal([1, VERSION]),
  room: z.string(),
  log: logIdSchema,
  snapshot: z.strictObject({ signed: spelledSchema, lineage: z.array(spelledSchema) }).optional(),
  commits: z.array(spelledSchema),
  forks: z.array(spelledSchema),
  blobs: z.record(z.string(), z.string()),
});
type ExportFile = z.infer<typeof fileSchema>;
type Spelled = z.infer<typeof spelledSchema>;

const base64 = (data: Uint8Array): string => Buffer.from(data).toString('base64');
const bytesOf = (text: string): Uint8Array => Buffer.from(text, 'base64');
const spell = ({ body, path, sig }: Signed): Spelled => ({ body: base64(body), path: base64(path), sig: base64(sig) });
const unspell = ({ body, path, sig }: Spelled): Signed => ({
  body: bytesOf(body),
  path: bytesOf(path),
  sig: bytesOf(sig),
});

const textOf = (file: ExportFile): string => JSON.stringify({ ...file, sha256: hashOf(JSON.stringify(file)) }, null, 1);

function* blobsOf(history: History): Job<Map<string, Uint8Array>> {
  const blobs = new Map<string, Uint8Array>();
  const base = history.snapshot && snapshotCommitOf(history, new Problems());
  for (const { cid } of base ? [base.snapshot.data, ...base.blobs] : []) {
    const blob = history.blob(cid);
    if (blob) blobs.set(cid, blob);
    yield;
  }
  for (const signed of history.commits) {
    const commit = open(signed, history.room);
    for (const { cid } of commit ? attachmentsOfCommit(commit) : []) {
      const blob = blobs.get(cid) ?? history.blob(cid);
      if (blob) blobs.set(cid, blob);
      yield;
    }
    yield;
  }
  return blobs;
}

export function* exporting(history: History): Job<string> {
  const { room, log, snapshot, commits, forks } = history;
  const blobs = [...(yield* blobsOf(history))];
  const sizes = [...[...commits, ...forks].map(sizeOf), ...blobs.map(([, blob]) => blob.length)];
  const size = sizes.reduce((sum, each) => sum + each, 0);
  if (size > MAX_EXPORT_BYTES) {
    const limit = `an export is limited to ${formatBytes(MAX_EXPORT_BYTES)}`;
    throw new SocietyError(
      'too_large',
      `${log} holds ${formatBytes(size)}, and ${limit}. Verify it by its ID instead.`,
    );
  }
  const file: ExportFile = {
    format: FORMAT,
    version: snapshot ? VERSION : 1,
    room,
    log,
    snapshot: snapshot && { signed: spell(snapshot.signed), lineage: snapshot.lineage.map(spell) },
    commits: yield* mapping(commits, spell),
    forks: forks.map(spell),
    blobs: Object.fromEntries(yield* mapping(blobs, ([cid, blob]) => [cid, base64(blob)] as const)),
  };
  return `${textOf(file)}\n`;
}

export const encodeExport = (history: History): string => atOnce(exporting(history));

const refusal = (fault: string): Verification => ({ ok: false, problems: [`Intact: ${fault}.`] });

export function verifyExport(fileText: string): Verification {
  const text = fileText
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .trimEnd();
  const json = parseJson(text);
  if (json === undefined) return refusal('the file is not JSON, so it is damaged, cut short or not an export');
  const version = safeParse(labelSchema, json).data?.version;
  if (version === undefined) return refusal('the file is not an export of society-node');
  if (version > VERSION) {
    return refusal(
      `the export is in format ${version}, and this release reads format ${VERSION}. Upgrade society-node`,
    );
  }
  const file = safeParse(fileSchema, json).data;
  if (!file || textOf(file) !== text) {
    return refusal('the file was changed after it was exported: its checksum or layout does not match');
  }
  const blobs = new Map(Object.entries(file.blobs).map(([cid, blob]) => [cid, bytesOf(blob)]));
  const { room, log, snapshot, commits, forks } = file;
  return verifyHistory({
    room,
    log,
    snapshot: snapshot && { signed: unspell(snapshot.signed), lineage: snapshot.lineage.map(unspell) },
    commits: commits.map(unspell),
    forks: forks.map(unspell),
    blob: (cid) => blobs.get(cid),
  });
}

import { z } from 'zod';
import type { SourceName } from '../../mission-kinds/research.js';
import type { StepInput } from '../../operations/shapes.js';
import { safeParse } from '../../protocol/codec.js';
import { jsonOf } from '../sources/http/service.js';
import { idsOf, RECORDS_ARTIFACT, type SourceRecord, sourceRecordSchema } from '../sources/record.js';

/** The records among a step's inputs that came from allowed sources, by each of their IDs. Another agent wrote them. */
export function gatheredRecords(
  inputs: readonly StepInput[],
  allowed: readonly SourceName[],
): Map<string, SourceRecord> {
  const records = inputs
    .flatMap(({ artifacts }) => artifacts)
    .filter(({ artifact_type }) => artifact_type === RECORDS_ARTIFACT)
    .flatMap(({ content = '' }) => jsonOf(z.array(z.unknown()), content) ?? [])
    .flatMap((record) => safeParse(sourceRecordSchema, record).data ?? [])
    .filter(({ sources }) => sources.some((name) => allowed.includes(name)));
  return new Map(records.flatMap((record) => idsOf(record).map((id) => [id, record] as const)));
}

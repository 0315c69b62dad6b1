/** Hands part of a step to the model or command that writes for this agent. */

import type { z } from 'zod';
import { shareOf } from '../../agents/cutting.js';
import { closed, type StepForModel } from '../../agents/models/response-format.js';
import type { Artifact } from '../../operations/artifacts.js';
import type { WorkHandler } from '../../operations/engine.js';
import { parseInput } from '../../operations/parse.js';
import { resultSchema } from '../../operations/shapes.js';
import { blobRefOf } from '../../protocol/content.js';
import { MEASURES } from '../../protocol/intents.js';
import type { JsonObject } from '../../values/json.js';
import type { SourceRecord } from '../sources/record.js';
import { EXTRACTIVE_TAG, RECORDS } from './artifacts.js';
import type { Job } from './job.js';
import { paragraphsOf, wholeOf } from './text/paragraphs.js';
import type { Passage } from './text/passages.js';
import { singleSpaced } from './text/sentences.js';

/** The most characters of records in one prompt. It leaves room for the rest within a model's default limit. */
const RECORDS_CHARS = 60_000;
const LEAST_PER_RECORD = 600;
const PASSAGES_OFFERED = 12;
const CARDS_ASKED_FOR = 4;
const GAP = '\n[…]\n';

export function artifactFor(artifact_type: string, value: unknown): Artifact {
  const content = JSON.stringify(value);
  return { artifact_type, ...blobRefOf(Buffer.from(content)), content };
}

/** In their order, the paragraphs that hold a wanted passage, and then the others while there is room. */
function excerptOf(record: SourceRecord, wanted: readonly string[], maxChars: number): string {
  const whole = record.text ?? record.abstract;
  if (whole.length <= maxChars) return whole;
  const paragraphs = paragraphsOf(record).map(wholeOf).map(singleSpaced);
  const holders = wanted.flatMap((passage) => paragraphs.find((paragraph) => paragraph.includes(passage)) ?? []);
  const kept = new Set<string>();
  let left = maxChars;
  const keep = (text: string): void => {
    if (text.length > left || [...kept].some((other) => other.includes(text))) return;
    kept.add(text);
    left -= text.length + GAP.length;
  };
  // A passage whose paragraph is too long is shown alone.
  for (const text of wanted.flatMap((passage) => [...holders.filter((one) => one.includes(passage)), passage]))
    keep(text);
  for (const paragraph of paragraphs) keep(paragraph);
  const placeOf = (text: string): number => paragraphs.findIndex((paragraph) => paragraph.includes(text));
  return [...kept].sort((a, b) => placeOf(a) - placeOf(b)).join(GAP) || whole.slice(0, maxChars).toWellFormed();
}

/** The records as a writer gets them, each cut down around the passages that matter most in it. */
export function recordsInput(records: readonly SourceRecord[], wantedIn: (record: SourceRecord) => string[]) {
  const texts = records.map(({ text, abstract }) => text ?? abstract);
  const share = Math.max(LEAST_PER_RECORD, shareOf(texts, RECORDS_CHARS));
  const shown = records.map((record) => {
    const { id, title, authors, year } = record;
    const field = record.text === undefined ? 'abstract' : 'text';
    return { id, title, authors: authors.slice(0, 3), year, [field]: excerptOf(record, wantedIn(record), share) };
  });
  const memo = 'The gathered records. A long one is cut where it says […], so do not quote across that mark.';
  return { step_id: 'gather', memo, artifacts: [artifactFor(RECORDS.type, shown)] };
}

/** Holds a model to choosing among the best passages. One that cannot quote exactly is not trusted to paraphrase either. */
export function findingsSchemaOf(best: readonly Passage[]): JsonObject {
  const choices = best.slice(0, PASSAGES_OFFERED).map(({ record, text, quote }) => ({
    content: text,
    citations: [{ id: record.id, quote }],
    tags: [EXTRACTIVE_TAG],
  }));
  if (choices.length === 0) return closed({ cards: { const: [] } });
  return closed({
    cards: { type: 'array', maxItems: Math.min(CARDS_ASKED_FOR, choices.length), items: { enum: choices } },
  });
}

/** A writer's question is asked in place, since the step has more to do with what the writer then gives. */
export async function resultFrom(
  writer: WorkHandler,
  job: Job,
  changes: Partial<StepForModel>,
): Promise<z.output<typeof resultSchema>> {
  const { step, context } = job;
  const outcome = await writer({ ...step, ...changes }, context);
  const result = parseInput(resultSchema, typeof outcome === 'string' ? { memo: outcome } : outcome);
  if (result.status !== 'needs_input') return result;
  const { question = result.memo, choices } = result;
  const answers = [...(changes.answers ?? []), { question, answer: await context.ask(question, { choices }) }];
  const next = await resultFrom(writer, job, { ...changes, answers });
  for (const measure of MEASURES) if (result[measure]) next[measure] = (next[measure] ?? 0) + result[measure];
  return next;
}

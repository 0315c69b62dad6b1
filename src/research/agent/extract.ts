/** The extract and challenge stages, which turn gathered records into findings. */

import type { z } from 'zod';
import type { WorkHandler } from '../../operations/engine.js';
import type { resultSchema, StepResult } from '../../operations/shapes.js';
import { type HypothesisReport, statesAnew } from '../../rules/knowledge/hypotheses.js';
import type { SourceRecord } from '../sources/record.js';
import { EXTRACTIVE_TAG, HEADINGS, JUDGING, RECORDS } from './artifacts.js';
import { isQuotation, namesOnlyRealWorks } from './checking.js';
import { evidenceIn } from './evidence.js';
import { reportedBefore, withSources, withStudies } from './evidence-sources.js';
import { cardsOf } from './history.js';
import { hypothesesOf, type Job } from './job.js';
import { Novelty } from './novelty.js';
import { quote } from './quoting.js';
import { shownFor } from './relevant.js';
import type { Passage } from './text/passages.js';
import { unreadPassages, usableRecords } from './unread.js';
import { findingsSchemaOf, recordsInput, resultFrom } from './writer.js';

// The example is deliberately not valid JSON, so that a command that only echoes its prompt reports nothing.
const HOW_TO_ANSWER = `The records are in the input's artifact "records". Use nothing else. Answer in this form:

{"cards": [{"content": "one claim", "citations": [{"id": "a record's id", "title": "its title", "quote": "its exact words"}]}, ...], "hypotheses": [{"id": "h1", "evidence": [{"stance": "for" or "against", "text": "what was found", "source": "the record's id", "quote": "its exact words"}]}, ...], "frontier": ["words to search for next", ...]}

A hypothesis is moved by its evidence alone, so give no status or confidence for one, and no goalMet. With nothing to report, give an empty list of cards.`;
const NO_CARDS =
  'The answer has no "cards". End it with JSON that lists them, or that has an empty list if there are none.';

type Written = Partial<z.output<typeof resultSchema>>;

/** New words would drop the evidence of a hypothesis, and take the judge's for the old ones. So they start another. */
function isRewording(job: Job, report: HypothesisReport): boolean {
  const named = hypothesesOf(job).filter(({ id }) => id === report.id);
  return named.length > 0 && statesAnew(named, report);
}

async function write(
  writer: WorkHandler,
  job: Job,
  records: readonly SourceRecord[],
  passages: readonly Passage[],
  novelty: Novelty,
): Promise<Written> {
  const best = await shownFor(job, passages);
  const wantedIn = (record: SourceRecord): string[] => best.flatMap((one) => (one.record === record ? one.quote : []));
  const { status, memo, ...written } = await resultFrom(writer, job, {
    description: `${job.step.description}\n\n${HOW_TO_ANSWER}`,
    inputs: [recordsInput(records, wantedIn)],
    findingsSchema: findingsSchemaOf(best),
  });
  if (status === 'failed') return { status, memo };
  // The records are not gathered twice, so findings that were left in prose would be lost for good.
  if (!written.cards && !written.hypotheses) return { status: 'failed', memo: NO_CARDS };
  const artifacts = written.artifacts.filter(
    ({ artifact_type }) => ![RECORDS.type, JUDGING.type, HEADINGS.type].includes(artifact_type),
  );
  const cards = written.cards
    ?.filter((card) => novelty.admit(card))
    .map((card) => (isQuotation(card) ? card : { ...card, tags: card.tags.filter((tag) => tag !== EXTRACTIVE_TAG) }));
  const hypotheses = written.hypotheses?.map(({ id, statement, evidence }) => ({
    id: isRewording(job, { id, statement }) ? undefined : id,
    statement,
    evidence: job.meaning.isJudgingOff ? [] : evidence,
  }));
  const areSound = await Promise.all((written.frontier ?? []).map((lead) => namesOnlyRealWorks(job, lead)));
  return {
    memo,
    cards,
    hypotheses: hypotheses && withSources(hypotheses, records),
    frontier: written.frontier?.filter((_, at) => areSound[at]),
    artifacts,
  };
}

export async function extract(job: Job): Promise<StepResult> {
  const records = await usableRecords(job);
  if (records.length === 0) return { memo: 'There are no new records to read.' };
  const passages = await unreadPassages(job, records);
  const novelty = new Novelty(await cardsOf(job.client, job.mission));
  const written = job.writer ? await write(job.writer, job, records, passages, novelty) : {};
  if (written.status === 'failed') return written;

  const { memo, cards = [], hypotheses = [], artifacts = [] } = written;
  const weighed = await evidenceIn(job, passages, [...reportedBefore(job), ...hypotheses]);
  const quoted = await quote(job, passages, weighed, novelty);
  return {
    ...written,
    memo: [memo, quoted.memo].filter(Boolean).join('\n'),
    cards: [...cards, ...quoted.cards],
    hypotheses: await withStudies(job, [...hypotheses, ...quoted.hypotheses], records),
    artifacts: [
      ...artifacts,
      ...(weighed.judging ? [JUDGING.write(weighed.judging)] : []),
      ...(quoted.headings.length > 0 ? [HEADINGS.write(Object.fromEntries(quoted.headings))] : []),
    ],
  };
}

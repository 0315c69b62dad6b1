/** The review stage. It runs the citation check first, and asks the writer to judge only work that passes. */

import type { WorkOutcome } from '../../operations/engine.js';
import type { StepInput } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import { RECORDS } from './artifacts.js';
import { check, isQuotation, vetted } from './checking.js';
import { cardsOf } from './history.js';
import type { Job } from './job.js';
import { Novelty } from './novelty.js';
import { singleSpaced } from './text/sentences.js';
import { shortened } from './wording.js';
import { recordsInput } from './writer.js';

const NAMED_CHARS = 80;
const ALREADY_CHECKED =
  'A program has found no fault in the citations and quotations. Judge whether each finding follows from its source.';

function approvalOf({ policy }: Job, citations: readonly CheckedCitation[]): string {
  const unchecked = citations.filter(({ status }) => status === 'unchecked').length;
  return policy.extractCitations && citations.length > 0
    ? `Rechecked ${counted(citations.length, 'citation')}${unchecked > 0 ? `; ${unchecked} could not be looked up` : ''}. This review covers only citations and repeats.`
    : 'Checked for repeats only.';
}

async function citedRecords(job: Job, subjects: readonly StepInput[], checked: readonly CheckedCitation[]) {
  const given = subjects.flatMap(({ findings }) => findings?.cards ?? []).flatMap(({ citations = [] }) => citations);
  const ids = new Set([...given, ...checked].map(({ id }) => id));
  const records = (await RECORDS.read(job.client, ...job.step.inputs)) ?? [];
  const quotesFrom = (record: SourceRecord): string[] =>
    given.flatMap(({ id, quote }) => (quote && idsOf(record).includes(id) ? singleSpaced(quote) : []));
  return recordsInput(
    records.filter((record) => idsOf(record).some((id) => ids.has(id))),
    quotesFrom,
  );
}

export async function review(job: Job): Promise<WorkOutcome> {
  const { step, writer } = job;
  const subjects = step.inputs.filter(({ step_id }) => step.subjects?.includes(step_id));
  if (!subjects.some(({ findings }) => findings?.cards?.length || findings?.hypotheses?.length)) {
    return { decision: 'approve', feedback: 'There are no findings to check.' };
  }

  const novelty = new Novelty(await cardsOf(job.client, job.mission));
  const checked: CheckedCitation[] = [];
  const faults = new Map<string, string[]>();
  for (const { step_id, findings = {} } of subjects) {
    const { citations, problems } = await check(job, findings);
    const repeats = (findings.cards ?? [])
      .filter((card) => !novelty.admit(card))
      .map(({ content }) => `The finding "${shortened(content, NAMED_CHARS)}" is reported already. Leave it out.`);
    checked.push(...citations);
    if (problems.length + repeats.length > 0) faults.set(step_id, [...problems, ...repeats]);
  }
  if (faults.size > 0) {
    return {
      decision: 'request_revision',
      feedback: [...faults.values()].flat().join('\n'),
      subjects: [...faults.keys()],
    };
  }
  const onlyQuotes = subjects.every(
    ({ findings = {} }) => !findings.hypotheses?.length && findings.cards?.every(isQuotation),
  );
  if (!writer || onlyQuotes) return { decision: 'approve', feedback: approvalOf(job, checked) };

  const description = job.policy.extractCitations ? `${step.description} ${ALREADY_CHECKED}` : step.description;
  const outcome = await writer(
    { ...step, description, inputs: [await citedRecords(job, subjects, checked), ...subjects] },
    job.context,
  );
  if (typeof outcome !== 'object' || !('decision' in outcome) || outcome.decision !== 'approve') return outcome;
  return { ...outcome, feedback: outcome.feedback && (await vetted(job, outcome.feedback)) };
}

import type { CardFields } from '../../rules/knowledge/cards.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import { checkCitations } from '../citations/checker.js';
import { EXTRACTIVE_TAG } from './artifacts.js';
import type { Job } from './job.js';
import { gistOf } from './text/words.js';

/** Runs the same citation check as the leader, against this node's own sources. */
export function check({ library, policy, step, context }: Job, findings: Findings) {
  return checkCitations(library, { policy, findings, inputs: step.inputs }, context.signal);
}

/** Checks the citations in text that a writer produced and that reaches the report without the leader's check. */
export async function namesOnlyRealWorks(job: Job, remark: string): Promise<boolean> {
  return (await check(job, { frontier: [remark] })).problems.length === 0;
}

export async function vetted(job: Job, remark: string): Promise<string> {
  return (await namesOnlyRealWorks(job, remark))
    ? remark
    : 'Its remark is left out, for a citation that failed the check.';
}

/** Whether a card is offered as a bare quotation, and is one. It then says nothing that a writer could judge. */
export const isQuotation = ({ content, tags, citations = [] }: CardFields): boolean =>
  tags.includes(EXTRACTIVE_TAG) && citations.some(({ quote }) => quote && gistOf(quote) === gistOf(content));

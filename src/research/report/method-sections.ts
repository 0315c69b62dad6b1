/** The sections that say how a mission came by what it has learnt. */

import { shortDid } from '../../identity/did.js';
import { counted } from '../../protocol/counted.js';
import type { SearchLog } from '../agent/artifacts.js';
import { shortened } from '../agent/wording.js';
import type { Reference, ReportAgent, ReportData, ReportReview } from './data.js';
import { markdownBlock, markdownText, webAddress } from './escaping.js';
import { bullet, section, someOf, wrapped } from './layout.js';

const NOTE_CHARS = 400;
const AUTHORS_LISTED = 3;
const REVIEWS_LISTED = 20;
const SKIPPED_LISTED = 10;

const note = (text: string): string => markdownText(shortened(text, NOTE_CHARS));

/** Names are not unique, so the end of the DID is shown too. */
export function agentName(agent: ReportAgent | undefined): string {
  if (!agent) return 'an unknown agent';
  return markdownText(agent.name ? `${agent.name} (${shortDid(agent.did)})` : shortDid(agent.did));
}

/** A research cycle's outcome is its findings. Any other mission's is in the memos of its last steps. */
export function workSections({ steps, mission }: ReportData): string[] {
  const troubled = steps.flatMap(({ step_id, status, problem }) =>
    problem ? bullet(`${markdownText(step_id)}, ${status}: ${note(problem)}`) : [],
  );
  const outcomes = steps.flatMap(({ step_id, agent, memo }) =>
    memo?.trim() ? [wrapped(`From ${markdownText(step_id)}, by ${agentName(agent)}:`), markdownBlock(memo)] : [],
  );
  return [
    ...section('Unfinished steps', troubled.join('\n')),
    ...(mission.researchPolicy ? [] : section('Outcome', ...outcomes)),
  ];
}

function reviewItem({ cycle, step_id, author, findings, sentBack, verdicts }: ReportReview): string {
  const facts = [
    `Cycle ${cycle}, ${markdownText(step_id)}, by ${agentName(author)}`,
    ...(findings > 0 ? [counted(findings, 'finding')] : []),
    ...(sentBack > 0 ? [`sent back ${counted(sentBack, 'time')}`] : []),
  ];
  const said = verdicts.map(({ reviewer, decision, feedback }) => {
    const verb = decision === 'approve' ? 'approved' : 'sent back';
    return bullet(`${verb} by ${agentName(reviewer)}${feedback.trim() ? `: ${note(feedback)}` : ''}`, 2);
  });
  return [bullet(facts.join('; ')), ...said].join('\n');
}

export function reviewsSection({ reviews }: ReportData): string[] {
  const unlisted = reviews.length - REVIEWS_LISTED;
  return section(
    'Who reviewed what',
    unlisted > 0 && `The latest ${REVIEWS_LISTED} of ${reviews.length} reviewed steps:`,
    reviews.slice(-REVIEWS_LISTED).map(reviewItem).join('\n'),
  );
}

function sourceItem({
  source,
  state,
  note: remark = '',
  newRecords,
  hasBacklog,
}: SearchLog['sources'][number]): string {
  const read = `ok, ${counted(newRecords, 'new record')}${hasBacklog ? ', and more for the next cycle' : ''}`;
  return bullet(`${source}: ${state === 'down' ? state : read}. ${note(remark)}`.trim());
}

export function searchSection({ search }: ReportData): string[] {
  if (!search) return [];
  const { queries, since, sources, skipped } = search;
  const day =
    since !== undefined && !Number.isNaN(new Date(since).getTime()) && new Date(since).toISOString().slice(0, 10);
  return [
    ...section('Queries', queries.map(({ query, from }) => bullet(markdownText(`${query} (from ${from})`))).join('\n')),
    ...section(
      'Sources',
      day && `Records from before ${day} are left out.`,
      sources.map(sourceItem).join('\n'),
      skipped.length > 0 && 'Could not be read:',
      someOf(
        skipped.map(({ id, reason }) => note(`${id}: ${reason}`)),
        SKIPPED_LISTED,
      ),
    ),
  ];
}

function referenceItem({ number, id, status, title, authors = [], year, url }: Reference): string {
  const names = authors.slice(0, AUTHORS_LISTED).join(', ') + (authors.length > AUTHORS_LISTED ? ' et al.' : '');
  const parts = [[names, year && `(${year})`].filter(Boolean).join(' '), title, id].flatMap((part) =>
    part ? markdownText(/[.?!]$/.test(part) ? part : `${part}.`) : [],
  );
  const address = webAddress(url);
  return bullet(
    [`[${number}]`, ...parts, ...(address ? [`<${address}>`] : []), `(${status.replace('_', ' ')})`].join(' '),
  );
}

export function referencesSection({ references }: ReportData): string[] {
  return section('References', references.map(referenceItem).join('\n'));
}

/** The sections that say how a mission came by what it has learnt. */

import { agentLabel } from '../../identity/names.js';
import { counted } from '../../protocol/counted.js';
import { groupBy } from '../../rules/members/in-force.js';
import type { SearchLog } from '../agent/artifacts.js';
import { shortened } from '../agent/wording.js';
import { kindOf } from '../sources/ids.js';
import { citationsIn } from './cited.js';
import { statusText } from './citing.js';
import type { Reference, ReportAgent, ReportData, ReportReview } from './data.js';
import { markdownBlock, markdownText, webAddress } from './escaping.js';
import { bullet, linked, section, subsection, wrapped } from './layout.js';

const NOTE_CHARS = 400;
const AUTHORS_LISTED = 3;
const REVIEWS_LISTED = 20;

const note = (text: string): string => markdownText(shortened(text, NOTE_CHARS));

export const agentName = (agent: ReportAgent | undefined): string =>
  agent ? markdownText(agentLabel(agent)) : 'an unknown agent';

/** A mission that is not research has its outcome in the memos of its last steps. */
export function outcomeSection({ steps }: ReportData): string[] {
  const outcomes = steps.flatMap(({ step_id, agent, memo }) =>
    memo?.trim() ? [wrapped(`From ${markdownText(step_id)}, by ${agentName(agent)}:`), markdownBlock(memo)] : [],
  );
  return section('Outcome', ...outcomes);
}

export function unfinishedSection({ steps }: ReportData): string[] {
  const troubled = steps.flatMap(({ step_id, status, problem }) =>
    problem ? bullet(`${markdownText(step_id)}, ${status}: ${note(problem)}`) : [],
  );
  return subsection('Unfinished steps', troubled.join('\n'));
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
  return subsection(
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
  const { queries, since, sources } = search;
  const day =
    since !== undefined && !Number.isNaN(new Date(since).getTime()) && new Date(since).toISOString().slice(0, 10);
  return [
    ...subsection(
      'Queries',
      queries.map(({ query, from }) => bullet(markdownText(`${query} (from ${from})`))).join('\n'),
    ),
    ...subsection('Sources', day && `Records from before ${day} are left out.`, sources.map(sourceItem).join('\n')),
  ];
}

/** One item for each reason, since a folder may hold hundreds of pictures. */
export function unreadSection({ unread, moreUnread }: ReportData): string[] {
  const items = [...groupBy(unread, ({ reason }) => reason)].map(([reason, files]) => {
    const [first] = files;
    if (first && files.length === 1) return bullet(note(`${first.id}: ${reason}`));
    const names = files.map(({ id }) => markdownText(id));
    return bullet(`${counted(files.length, 'file')}, as ${note(reason)}: ${names.join(', ')}`);
  });
  return section(
    'Files that were not read',
    [...items, ...(moreUnread ? [bullet(`and ${moreUnread} more`)] : [])].join('\n'),
  );
}

function referenceItem(reference: Reference, isDeleted: boolean): string {
  const { number, id, title, authors = [], year, url, link } = reference;
  const names = authors.slice(0, AUTHORS_LISTED).join(', ') + (authors.length > AUTHORS_LISTED ? ' et al.' : '');
  const parts = [[names, year && `(${year})`].filter(Boolean).join(' '), title].flatMap((part) =>
    part ? markdownText(/[.?!]$/.test(part) ? part : `${part}.`) : [],
  );
  const address = webAddress(url);
  // An entry of a bibliography is in a file, and may give its paper's address too.
  const other = address && kindOf(id) === 'file' ? [`<${address}>`] : [];
  const status = isDeleted ? 'deleted' : statusText(reference);
  const described = bullet([`[${number}]`, ...parts, `(${status})`, ...other].join(' '));
  return `${described}\n  ${linked(id, link)}`;
}

export function referencesSection(data: ReportData): string[] {
  const { references } = data;
  const deleted = new Set(
    citationsIn(data).flatMap(({ withdrawn, reference }) => (withdrawn === 'deleted' ? reference : [])),
  );
  return section('References', references.map((one) => referenceItem(one, deleted.has(one.number))).join('\n'));
}

import type { VNode } from 'preact';
import type { Step } from '../../../src/operations/shapes.js';
import { counted } from '../../../src/protocol/counted.js';
import { setParams, useParam } from '../../state/address.js';
import { lookOf } from '../../ui/status.js';
import { StepList } from './step-list.js';
import { shownStatus, statusLabel } from './steps.js';

const STATUSES = [
  'completed',
  'skipped',
  'reviewed',
  'submitted',
  'executing',
  'claimed',
  'in_progress',
  'waiting',
  'needs_input',
  'awaiting_signal',
  'sleeping',
  'failed',
  'rejected',
  'cancelled',
  'pending',
];

export interface Search {
  text: string;
  status?: string;
}

export function useSearch(): Search {
  return { text: useParam('find')[0], status: useParam('status')[0] || undefined };
}

/** With the view, or clearing the search of a finished chain would go back to its result. */
export function keepSearch({ text, status }: Search, view: string): void {
  setParams({ find: text, status, view }, { replace: true });
}

/** How well a step matches, with 0 the best and -1 not at all. */
function rankOf({ step_id, description }: Step, text: string): number {
  const [id, wanted] = [step_id.toLowerCase(), text.toLowerCase()];
  if (id === wanted) return step_id === text ? 0 : 1;
  if (id.includes(wanted)) return id.startsWith(wanted) ? 2 : 3;
  const all = `${id} ${description.toLowerCase()}`;
  return wanted.split(/\s+/).every((word) => all.includes(word)) ? 4 : -1;
}

export function matcherOf({ text, status }: Search): (step: Step) => boolean {
  const wanted = text.trim();
  return (step) => (!status || shownStatus(step) === status) && (!wanted || rankOf(step, wanted) >= 0);
}

function find(steps: Step[], search: Search): Step[] {
  const ranked = steps.filter(matcherOf(search)).map((step) => ({ step, rank: rankOf(step, search.text.trim()) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ step }) => step);
}

interface Props {
  steps: Step[];
  search: Search;
  onSearch(search: Search): void;
  onOpen(stepId: string): void;
}

/** The counts by status, which are also the graph's legend and its filters. */
export function Finder({ steps, search, onSearch, onOpen }: Props): VNode {
  const counts = new Map(STATUSES.map((status) => [status, 0]));
  for (const status of steps.map(shownStatus)) counts.set(status, (counts.get(status) ?? 0) + 1);
  const present = [...counts].filter(([status, count]) => count > 0 || status === search.status);
  const found = search.text.trim() || search.status ? find(steps, search) : undefined;
  return (
    <div class="stack finder">
      <div class="status-bar" aria-hidden="true">
        {present.map(([status, count]) => (
          <span key={status} class={`${lookOf(status).tone} ${status}`} style={{ flexGrow: count }} />
        ))}
      </div>
      <div class="row">
        {present.map(([status, count]) => (
          <button
            key={status}
            type="button"
            class={`chip ${lookOf(status).tone}`}
            aria-pressed={status === search.status}
            onClick={() => onSearch({ ...search, status: status === search.status ? undefined : status })}
          >
            <span class="mark" aria-hidden="true">
              {lookOf(status).mark}
            </span>{' '}
            {count.toLocaleString('en')} {statusLabel(status)}
          </button>
        ))}
        <input
          type="search"
          aria-label="Find a step"
          placeholder="Find a step"
          value={search.text}
          onInput={({ currentTarget }) => onSearch({ ...search, text: currentTarget.value })}
          onKeyDown={({ key }) => key === 'Enter' && found?.[0] && onOpen(found[0].step_id)}
        />
      </div>
      {found && (
        <div class="row found">
          <span class="muted">{found.length > 0 ? counted(found.length, 'step') : 'No step matches.'}</span>
          <StepList key={JSON.stringify(search)} label="Steps found" steps={found} onOpen={onOpen} />
        </div>
      )}
    </div>
  );
}

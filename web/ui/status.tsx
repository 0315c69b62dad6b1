import type { VNode } from 'preact';

export type Tone = 'idle' | 'busy' | 'wait' | 'good' | 'bad';

/** Each status has a symbol as well as a colour, so that it can be read without colour. */
const LOOKS: Record<string, [tone: Tone, mark: string]> = {
  pending: ['idle', '○'],
  open: ['idle', '○'],
  created: ['idle', '○'],
  claimed: ['busy', '◔'],
  executing: ['busy', '▶'],
  running: ['busy', '▶'],
  in_progress: ['busy', '▷'],
  awaiting_signal: ['wait', '◇'],
  sleeping: ['wait', '◷'],
  submitted: ['wait', '◆'],
  reviewed: ['wait', '◈'],
  paused: ['wait', '‖'],
  waiting: ['wait', '‖'],
  late: ['wait', '!'],
  revision_requested: ['wait', '↺'],
  asked_for_a_revision: ['wait', '↺'],
  needs_input: ['wait', '?'],
  approved: ['good', '✓'],
  completed: ['good', '✓'],
  accepted: ['good', '✓'],
  healthy: ['good', '✓'],
  incomplete: ['wait', '!'],
  failing: ['bad', '!'],
  failed: ['bad', '✕'],
  timed_out: ['bad', '✕'],
  lost: ['bad', '✕'],
  gone: ['bad', '✕'],
  rejected: ['bad', '⊘'],
  rejected_the_work: ['bad', '⊘'],
  skipped: ['idle', '↷'],
  cancelled: ['idle', '–'],
};

export function lookOf(status: string): { tone: Tone; mark: string } {
  const [tone, mark] = Object.hasOwn(LOOKS, status) ? (LOOKS[status] as [Tone, string]) : ['idle' as const, '·'];
  return { tone, mark };
}

export function Status({ status }: { status: string }): VNode {
  const { tone, mark } = lookOf(status);
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{mark}</span> {status.replaceAll('_', ' ')}
    </span>
  );
}

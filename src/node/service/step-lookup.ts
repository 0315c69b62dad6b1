/** Finds the chain that a step ID means, for a call that names none. */
import { SocietyError } from '../../errors.js';
import { STEP_TESTS } from '../../rules/chain/at-rest.js';
import type { Room } from '../room.js';
import { findChain, type Service } from './service.js';
import type { Place } from './work/open-steps.js';

const IDS_SHOWN = 5;

type StepTest = keyof typeof STEP_TESTS;

interface Match {
  readonly id: string;
  readonly fits: boolean;
}

function matchOf({ id, state }: Place['doc'], step: string, test: StepTest): Match[] {
  const node = state.graph.get(step);
  return node ? [{ id, fits: STEP_TESTS[test](state, node) }] : [];
}

function matchesIn({ ledger }: Room, step: string, test: StepTest): Match[] {
  const parked = [...ledger.parked.all()].flatMap((chain) => {
    const { steps } = ledger.parked.detailsOf(chain);
    return steps.all.includes(step) ? { id: chain.head.log, fits: steps[test].includes(step) } : [];
  });
  return [...parked, ...[...ledger.activeChains()].flatMap((doc) => matchOf(doc, step, test))];
}

/** The unfinished chain with such a step that was last in use. */
export function lastChainWith(node: Service, step: string): Place | undefined {
  const last = node.rooms.all.flatMap((room) => matchesIn(room, step, 'open')).at(-1);
  return last && findChain(node, last.id);
}

/** The one chain with such a step, among the unfinished and `others`. Of several, those where it passes `test` come first. */
export function onlyChainWith(
  node: Service,
  step: string,
  test: StepTest,
  others: readonly Place[] = [],
): Place | undefined {
  const having = [
    ...node.rooms.all.flatMap((room) => matchesIn(room, step, test)),
    ...others.flatMap(({ doc }) => matchOf(doc, step, test)),
  ];
  const fitting = having.filter(({ fits }) => fits);
  if (fitting.length > 1) {
    const ids = fitting.slice(0, IDS_SHOWN).map(({ id }) => id);
    throw new SocietyError('ambiguous_step', `Several chains have a step "${step}". Give chain_id: ${ids.join(', ')}.`);
  }
  const found = fitting[0] ?? having.at(-1);
  return found && findChain(node, found.id);
}

/** The last unfinished chain that `holds` for, among those in which one of these steps has not ended. */
export function lastChainWithOpen(
  node: Service,
  steps: readonly string[],
  holds: (place: Place) => boolean,
): Place | undefined {
  const matches = steps.flatMap((step) => node.rooms.all.flatMap((room) => matchesIn(room, step, 'open')));
  for (const { id, fits } of matches.reverse()) {
    const place = fits && findChain(node, id);
    if (place && holds(place)) return place;
  }
  return undefined;
}

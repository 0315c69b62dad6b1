/** How a gate's name is compared with an action's. A difference in spelling must never let an action past its gate. */
import { distance } from 'fastest-levenshtein';
import { nearNames } from '../../near-names.js';

/** Shorter words that differ by one letter, such as `get` and `set`, are usually both meant. */
const LEAST_LETTERS = 4;

const folded = (name: string): string => name.normalize('NFKC').toLowerCase();
const lettersOf = (name: string): string => folded(name).replace(/[\s_.:/-]/g, '');
const digitsOf = (name: string): string => name.replace(/\D/g, '');

export function isSameAction(a: string, b: string): boolean {
  return folded(a) === folded(b);
}

/** They differ only in case or separators, in one letter, or in the order of two. `deploy_1` is not `deploy_2`. */
export function isSameButForTypo(a: string, b: string): boolean {
  const [one, other] = [lettersOf(a), lettersOf(b)];
  if (one === other) return true;
  if (Math.min(one.length, other.length) < LEAST_LETTERS || digitsOf(one) !== digitsOf(other)) return false;
  const edits = distance(one, other);
  return edits === 1 || (edits === 2 && [...one].sort().join('') === [...other].sort().join(''));
}

/** A wider test, for a gate that matches no action at all: `publish` resembles `publishing` and `publish_post`. */
export function resembles(gate: string, action: string): boolean {
  const [shorter = '', longer = ''] = [lettersOf(gate), lettersOf(action)].sort((a, b) => a.length - b.length);
  return nearNames(gate, [action]).length > 0 || (shorter.length >= LEAST_LETTERS && longer.startsWith(shorter));
}

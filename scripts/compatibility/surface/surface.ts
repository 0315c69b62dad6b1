/** The public surface as facts under subjects, its text, and what a change does to it. */
import { wordsOf } from './documented.js';

/**
 * A program may rely on any fact, so one that goes is a break. Under a subject that ends in `REQUIRES` it is the other
 * way round: those are what a caller must give, so one that comes is a break.
 */
export type Surface = Map<string, Set<string>>;
export type Fact = [subject: string, fact: string];

export const REQUIRES = ' requires';
const BETWEEN = '  ';

export function surfaceOf(facts: Iterable<Fact>): Surface {
  const surface: Surface = new Map();
  for (const [subject, fact] of facts) surface.set(subject, (surface.get(subject) ?? new Set()).add(fact));
  return surface;
}

export function textOf(surface: Surface): string {
  const lines = [...surface].map(([subject, facts]) => [`${subject}:`, ...[...facts].sort()].join(BETWEEN));
  return `${lines.sort().join('\n')}\n`;
}

export function readSurface(text: string): Surface {
  const lines = text.trim().split(/\r?\n/);
  return surfaceOf(
    lines.flatMap((line) => {
      const [subject = '', ...facts] = line.split(BETWEEN);
      return facts.map((fact): Fact => [subject.slice(0, -1), fact]);
    }),
  );
}

function onlyIn(surface: Surface, other: Surface): Fact[] {
  return [...surface].flatMap(([subject, facts]) =>
    [...facts].filter((fact) => !other.get(subject)?.has(fact)).map((fact): Fact => [subject, fact]),
  );
}

export interface Break {
  readonly text: string;
  /** What a program would have spelt: the flag, field or value, or else the command or call that has it. */
  readonly name: string;
}

function breakOf(change: string, [subject, fact]: Fact): Break {
  const spelt =
    /:"(.+)"$/.exec(fact)?.[1] ?? (fact === 'command' || fact.startsWith('#') ? undefined : wordsOf(fact)[0]);
  const owner = wordsOf(subject.replace(REQUIRES, '').replace(/ (in|out)put\b/, '')).at(-1);
  return { text: `${change} ${subject}: ${fact}`, name: spelt ?? owner ?? subject };
}

/** What would stop a program that was written against `released`. */
export function breaksOf(released: Surface, present: Surface): Break[] {
  const isDemand = ([subject]: Fact): boolean => subject.endsWith(REQUIRES);
  const gone = onlyIn(released, present).filter((fact) => !isDemand(fact));
  const demanded = onlyIn(present, released)
    .filter(isDemand)
    .filter(([subject]) => released.has(subject.slice(0, -REQUIRES.length)));
  return [...gone.map((fact) => breakOf('gone from', fact)), ...demanded.map((fact) => breakOf('new in', fact))];
}

/** A new demand breaks a program whether or not the docs showed its name. Any other break needs a name that they did. */
export function unexplained(breaks: Break[], documented: Set<string>, inUpgradeSteps: Set<string>): string[] {
  return breaks
    .filter(({ text, name }) => (text.startsWith('new in') || documented.has(name)) && !inUpgradeSteps.has(name))
    .map(({ text }) => text);
}

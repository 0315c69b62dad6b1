/** The public surface as facts under subjects, its text, and what a change does to it. */

/**
 * Every fact is a promise, so none may go. Under a subject that ends in `REQUIRES` it is the other way round: those are
 * what a caller must give, so none may come.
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

/** `broken` would stop a program that was written against `recorded`. `unrecorded` would not. */
export function compare(recorded: Surface, present: Surface): { broken: string[]; unrecorded: string[] } {
  const broken: string[] = [];
  const unrecorded: string[] = [];
  for (const [subject, fact] of onlyIn(recorded, present)) {
    if (subject.endsWith(REQUIRES)) unrecorded.push(`${subject} no longer: ${fact}`);
    else broken.push(`gone from ${subject}: ${fact}`);
  }
  for (const [subject, fact] of onlyIn(present, recorded)) {
    const isNewDemand = subject.endsWith(REQUIRES) && recorded.has(subject.slice(0, -REQUIRES.length));
    (isNewDemand ? broken : unrecorded).push(`new in ${subject}: ${fact}`);
  }
  return { broken, unrecorded };
}

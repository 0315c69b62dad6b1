import type { Judge, Pair } from '../../src/research/meaning/judge.js';
import type { Meaning } from '../../src/research/meaning/meaning.js';

const DENIAL = /\b(?:not|no|never)\b/i;

/** A passage takes a side if it has the claim's first word. It is against the claim if just one of them is a denial. */
export function fakeJudge(): Judge & { asked: Pair[] } {
  const asked: Pair[] = [];
  const stanceOf = ({ passage, claim }: Pair) => {
    const subject = /^(?:In [^,]*, )?(\S+)/.exec(claim)?.[1] ?? '';
    if (!passage.toLowerCase().includes(subject.toLowerCase())) return 'neither';
    return DENIAL.test(passage) === DENIAL.test(claim) ? 'for' : 'against';
  };
  return {
    name: 'fake',
    asked,
    async judge(pairs) {
      asked.push(...pairs);
      return pairs.map((pair) => ({ stance: stanceOf(pair), strength: 0.99 }));
    },
  };
}

export const judgedBy = (judge: Judge): Meaning => ({ embedder: async () => undefined, judge: async () => judge });

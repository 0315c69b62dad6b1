/** Whether two English sentences agree or conflict, as far as their words show. When in doubt it says neither. */
import { sentencesOf } from './sentences.js';
import { stemsOf } from './words.js';

const NEGATION = /\b(?:not(?! only)|no|never|neither|none|cannot|fail(?:s|ed)? to)\b|n['’]t\b/gi;
const HEDGE =
  /\b(?:may|might|could|whether|if|unless|unclear|unknown|hypothes\w+|possibl[ey]|perhaps|aim(?:s|ed)?|sought)\b|\?/i;
const CLAUSE_BREAK = /[;:]\s|,? \b(?:but|whereas|although|though|while)\b|, (?:and|so|which)\b/i;
/** A number that stands alone. One in a name, such as IL-6 or phase 3, and a year, belong to the subject. */
const QUANTITY =
  /(?<![\p{L}\d.,]|\p{L}-|\b(?:type|phase|stage|grade|version|group|trial|study|step|figure|table) )(?!(?:19|20)\d\d\b)\d+(?:,\d{3})*(?:\.\d+)?(?!\d)/giu;

const OPPOSITES = [
  ['increase raise higher greater elevate rise rose boost', 'decrease reduce lower fewer less diminish fall fell'],
  ['improve better benefit beneficial outperform', 'worsen worse harm harmful impair underperform'],
  ['cause promote induce', 'prevent inhibit suppress'],
  ['effective', 'ineffective'],
  ['safe', 'unsafe dangerous'],
  ['faster accelerate', 'slower slow'],
  ['longer lengthen prolong', 'shorter shorten'],
  ['positive', 'negative'],
  ['stable', 'unstable'],
  ['present', 'absent'],
  ['allow permit', 'forbid forbidden prohibit'],
  ['accept', 'reject refuse'],
  ['enable', 'disable'],
];
const DIRECTIONS = new Map(
  OPPOSITES.flatMap((sides, axis) =>
    sides.flatMap((words, side) => stemsOf(words).map((stem) => [stem, { axis, side }] as const)),
  ),
);

/** Words about who reported a result and how confidently, which are ignored when claims are compared. */
const REPORTING = new Set(
  stemsOf(`analysis always clearly cohort conclude confirm consistently contrast data demonstrate evidence find found however
    indicate large markedly new observe overall randomised randomized report result show shown significant significantly
    strongly study substantially trial`),
);

interface Claim {
  readonly subject: ReadonlySet<string>;
  readonly isNegated: boolean;
  readonly directions: readonly { axis: number; side: number }[];
  readonly quantities: readonly number[];
}

function claimOf(clause: string): Claim {
  const stems = stemsOf(clause.replace(NEGATION, ' ').replace(QUANTITY, ' '));
  return {
    subject: new Set(stems.filter((stem) => !DIRECTIONS.has(stem) && !REPORTING.has(stem))),
    isNegated: clause.search(NEGATION) >= 0,
    directions: stems.flatMap((stem) => DIRECTIONS.get(stem) ?? []),
    quantities: (clause.match(QUANTITY) ?? []).map((digits) => Number(digits.replaceAll(',', ''))),
  };
}

const clausesOf = (sentence: string): Claim[] => sentence.split(CLAUSE_BREAK).map(claimOf);
const claimsIn = (text: string): Claim[] =>
  sentencesOf(text)
    .filter((sentence) => !HEDGE.test(sentence))
    .flatMap(clausesOf);

const sharedBy = (a: Claim, b: Claim): number => [...a.subject].filter((stem) => b.subject.has(stem)).length;

/** One word may be missing from a subject of seven. In a shorter one it could be the word that matters. */
const MOST = 0.85;
const FEWEST_SHARED = 2;

/** 'agree', the way in which they clash, or undefined if they speak of different things. */
function compare(a: Claim, b: Claim): string | undefined {
  const axesOf = ({ directions }: Claim): string => [...new Set(directions.map(({ axis }) => axis))].sort().join();
  const sidesOf = ({ directions }: Claim): string[] => [
    ...new Set(directions.map(({ axis, side }) => `${axis}/${side}`)),
  ];
  if (axesOf(a) !== axesOf(b) || sidesOf(a).length !== sidesOf(b).length) return undefined;
  const turned = sidesOf(a).filter((side) => !sidesOf(b).includes(side)).length;
  if (turned > 0) return turned === 1 && !a.isNegated && !b.isNegated ? 'they use opposed terms' : undefined;

  const unmatched = (own: Claim, other: Claim): number[] =>
    own.quantities.filter((one) => !other.quantities.includes(one));
  const [ofA, ofB] = [unmatched(a, b), unmatched(b, a)];
  const haveOtherNumbers = ofA.length > 0 && ofB.length > 0;
  if (a.isNegated !== b.isNegated) return haveOtherNumbers ? undefined : 'one denies what the other states';
  if (!haveOtherNumbers) return 'agree';
  const isSameSubject = a.subject.size === b.subject.size && sharedBy(a, b) === a.subject.size;
  const isOneFigure = ofA.length === 1 && ofB.length === 1;
  return isSameSubject && isOneFigure && !a.isNegated ? `they give different numbers, ${ofA} and ${ofB}` : undefined;
}

/** Why two texts may not both be true, if their words suggest it. */
export function conflictBetween(first: string, second: string): string | undefined {
  const others = claimsIn(second);
  const outcomes = claimsIn(first).flatMap((a) =>
    others.flatMap((b) => {
      const [fewer, more] = [Math.min(a.subject.size, b.subject.size), Math.max(a.subject.size, b.subject.size)];
      const isAlike = sharedBy(a, b) >= Math.max(FEWEST_SHARED, MOST * fewer, more / 2);
      return (isAlike && compare(a, b)) || [];
    }),
  );
  // A text that holds both sides is drawing a distinction.
  return outcomes.includes('agree') ? undefined : outcomes[0];
}

export type Stance = 'for' | 'against';

/** Returns a function that tells whether a text restates a hypothesis or conflicts with it. */
export function stanceTo(statement: string): (text: string) => Stance | undefined {
  const hypothesis = claimOf(statement);
  const needed = Math.max(FEWEST_SHARED, MOST * hypothesis.subject.size);
  return (text) => {
    const stances = claimsIn(text).flatMap((claim): Stance[] => {
      const outcome = sharedBy(hypothesis, claim) >= needed ? compare(hypothesis, claim) : undefined;
      if (outcome !== 'agree') return outcome ? ['against'] : [];
      return hypothesis.quantities.every((one) => claim.quantities.includes(one)) ? ['for'] : [];
    });
    return new Set(stances).size === 1 ? stances[0] : undefined;
  };
}

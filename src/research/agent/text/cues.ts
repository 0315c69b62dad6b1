/** Signs, other than shared words, that a passage answers a question. Each is in log odds. The wordings are English. */
import type { Passage } from './passages.js';
import { ASKS_AN_AMOUNT, keyTermsOf, stemsOf } from './words.js';

const WEIGHTS = {
  result: 0.6,
  aim: -0.7,
  code: -2,
  abstractRank: -1.4,
  lateInAbstract: 2.4,
};

const CODE = /`[^`]*`/g;
const STATES_A_RESULT =
  /\b(?:we (?:\w+ )?(?:show|find|found|demonstrate|prove|observe|report|conclude|achieve)|(?:results?|data|findings) (?:show|suggest|indicate|demonstrate)|conclusions?\b|significant|associated with)/i;
const STATES_AN_AIM =
  /\b(?:we (?:aim|sought|investigate|searched|review|discuss|examine|assess|evaluate|test|hypothesi)|aim(?:s|ed)? to|whether|to (?:determine|examine|assess|evaluate|investigate)|unclear|unknown)|^(?:objectives?|purpose|background|methods?)\b/i;

/** The forms of answer that some questions call for. A group named `about` must hold a word of the question. */
const ANSWER_FORMS = [
  {
    asked: ASKS_AN_AMOUNT,
    answer: /\b(?:\d|(?:two|three|four|five|six|seven|eight|nine|ten|twelve|hundred|thousand|million)\b)/i,
    weight: 4,
  },
  {
    asked: /^what (?:is|are)(?: \S+){1,3}$/i,
    answer: /^(?<about>(?:\S+ ){1,3})(?:is|are|means) (?:an?|the)\b/i,
    weight: 2.5,
  },
  { asked: /^what (?:happens|if)\b/i, answer: /^(?:when|if|after|once) (?<about>(?:\S+ ){1,4})/i, weight: 2 },
];

/** Returns a function that scores a text's wording for this question. */
export function wordingCues(question: string): (text: string) => number {
  const terms = keyTermsOf(question);
  const form = ANSWER_FORMS.find(({ asked }) => asked.test(question.trim()));
  const fits = (text: string): boolean => {
    const found = form?.answer.exec(text);
    const about = found?.groups?.about;
    return about === undefined ? Boolean(found) : stemsOf(about).some((stem) => terms.includes(stem));
  };
  return (text) =>
    (form && fits(text) ? form.weight : 0) +
    WEIGHTS.result * Number(STATES_A_RESULT.test(text)) +
    WEIGHTS.aim * Number(STATES_AN_AIM.test(text));
}

/** For the passages of one abstract, which ends on its conclusion. `rank` is the abstract's in the search, from 0. */
export function placeCues(abstract: readonly Passage[], rank: number): number[] {
  return abstract.map(
    (passage, at) =>
      WEIGHTS.abstractRank * Math.log(1 + rank) +
      // This is centred on an ordinary sentence, so that abstracts and documents compete fairly.
      WEIGHTS.lateInAbstract * ((at + 0.5) / abstract.length - 0.5) +
      WEIGHTS.code * codeShareOf(passage),
  );
}

export const codeShareOf = ({ kind, quote }: Passage): number =>
  kind === 'code' ? 1 : 1 - quote.replace(CODE, '').length / quote.length;

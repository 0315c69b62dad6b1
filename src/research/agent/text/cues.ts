/** Signs, other than shared words, that a passage answers a question. Each is in log odds. The wordings are English. */
import type { Passage } from './passages.js';
import { ASKS_AN_AMOUNT, keyTermsOf, stemsOf } from './words.js';

const WEIGHTS = {
  result: 0.6,
  aim: -0.7,
  code: -2,
  abstractRank: -1.4,
  documentRank: -0.6,
  lateInAbstract: 2.4,
  opensParagraph: 0.8,
  opensDocument: 2,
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

/** By record, in the order given. */
export function byRecord(passages: readonly Passage[]): Passage[][] {
  const groups = new Map<string, Passage[]>();
  for (const passage of passages) {
    if (!groups.get(passage.record.id)?.push(passage)) groups.set(passage.record.id, [passage]);
  }
  return [...groups.values()];
}

/** A file of one paragraph is read as an abstract too. */
export const isAbstract = (ofRecord: readonly Passage[]): boolean =>
  ofRecord.every(({ record, paragraph }) => record.text === undefined || paragraph === ofRecord[0]?.paragraph);

/** An abstract ends on its conclusion, while a longer document and each of its paragraphs open with their point. */
export function placeCues(passages: readonly Passage[]): Map<Passage, number> {
  const cues = new Map<Passage, number>();
  for (const [rank, ofRecord] of byRecord(passages).entries()) {
    const concludes = isAbstract(ofRecord);
    // The search's rank says less about any one passage of a long document.
    const searched = WEIGHTS[concludes ? 'abstractRank' : 'documentRank'] * Math.log(1 + rank);
    for (const [at, passage] of ofRecord.entries()) {
      const { quote, paragraph } = passage;
      // Both are centred on an ordinary sentence, so that abstracts and documents compete fairly.
      const position = concludes
        ? WEIGHTS.lateInAbstract * ((at + 0.5) / ofRecord.length - 0.5)
        : WEIGHTS.opensParagraph * Number(paragraph !== ofRecord[at - 1]?.paragraph) +
          WEIGHTS.opensDocument * Number(at === 0);
      const code = 1 - quote.replace(CODE, '').length / quote.length;
      cues.set(passage, searched + position + WEIGHTS.code * code);
    }
  }
  return cues;
}

/** Which passages become findings, and in what order. */
import { describe, expect, test } from 'vitest';
import { bestOf, type ChoosingOptions } from '../../src/research/agent/text/choosing.js';
import { passagesOf } from '../../src/research/agent/text/passages.js';
import { plainTypography, startOfQuotation } from '../../src/research/citations/quotations.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import type { Embedder } from '../../src/search/embedder.js';
import { GOAL, paper } from './mission-lab.js';

const document = (name: string, text: string) => paper(0, '', { id: `file:${name}`, text, sources: ['files'] });

async function chosen(question: string, records: SourceRecord[], options?: ChoosingOptions): Promise<string[]> {
  return (await bestOf(records.flatMap(passagesOf), [question], options)).passages.map(({ text }) => text);
}

describe('by words', () => {
  test.each([
    ['咖啡对血压有什么影响？', '企鹅生活在南极。', '咖啡会使血压升高。'],
    ['コーヒーは血圧に影響しますか', 'ペンギンは南極に住む。', 'コーヒーは血圧を上げる。'],
    ['Как кофе влияет на давление?', 'Пингвины живут в Антарктиде. ', 'Кофе повышает давление на час.'],
  ])('the passage that bears on %s is chosen', async (question, other, wanted) => {
    expect(await chosen(question, [document('a.txt', other + wanted)])).toEqual([wanted]);
  });

  test.each(['Survey quantum error correction techniques', 'Which methods are used for qubits?', 'Qubit methods'])(
    'general words do not make a passage bear on "%s"',
    async (question) => {
      const wanted = 'This method of quantum error correction protects a qubit.';
      const other = document(
        'a.md',
        '# Tests\n\n## Methods\n\nOur approach is used to find every error in a compiler.',
      );
      expect(await chosen(question, [other])).toEqual([]);
      expect(await chosen(question, [other, document('b.md', wanted)])).toEqual([wanted]);
    },
  );

  test('words of the question that are scattered over an abstract do not make it bear on it', async () => {
    const record = paper(1, 'Our approach minimises the error of each path. Few predicted paths are correct.');
    expect(await chosen('Survey quantum error correction techniques', [record])).toEqual([]);
  });

  test.each([
    ['Does green tea raise blood pressure?', 'Drinking coffee raised systolic blood pressure by 5 mmHg.', 0],
    ['Does coffee improve sleep?', 'Daily walking improved sleep quality.', 0],
    ['Does walking improve sleep?', 'Daily walking improved sleep quality.', 1],
  ])('"%s" is answered only by a record on its subject', async (question, text, count) => {
    const { passages, answers } = await bestOf(passagesOf(paper(1, text, { title: 'A trial' })), [question]);
    expect(passages).toHaveLength(1);
    expect(answers).toHaveLength(count);
  });

  test('a title does not make every sentence under it a finding', async () => {
    const record = paper(1, 'Coffee raised it by a tenth. Funding came from a charity.', { title: GOAL });
    expect(await chosen(GOAL, [record])).toEqual(['Coffee raised it by a tenth.']);
  });

  test("an abstract's result comes before its aim, and of equal papers the search's first", async () => {
    const [aim, result] = [
      'We asked whether coffee raises blood pressure.',
      'We found that coffee raises blood pressure.',
    ];
    expect(await chosen(GOAL, [paper(1, `${aim} ${result}`)])).toEqual([result, aim]);
    const [chile, kenya] = ['Chile', 'Kenya'].map((place, at) =>
      paper(at, `Coffee raised blood pressure in ${place}.`),
    );
    expect((await chosen(GOAL, [kenya, chile] as SourceRecord[]))[0]).toContain('Kenya');
  });

  test.each([
    ['How long does the kiln cool?', 'The kiln cools behind a shut door.', 'The kiln cools for 12 hours.'],
    ['What is a glaze?', 'Every glaze needs careful stirring.', 'A glaze is a coat of molten glass.'],
    ['What happens if the kiln cracks?', 'The kiln cracks in hard frost.', 'If the kiln cracks, call the maker.'],
  ])('"%s" prefers an answer of its form', async (question, other, wanted) => {
    const notes = document('a.md', `Pottery takes much patience.\n\n${other}\n\n${wanted}`);
    expect(await chosen(question, [notes])).toEqual([wanted, other]);
  });

  test('the relevant sentences of a paragraph are quoted as one, with what lies between them', async () => {
    const wanted = 'A kiln fires the clay slowly. Nobody may open the door. The kiln then cools the clay overnight.';
    const notes = document(
      'a.md',
      `Pottery takes much patience.\n\nPenguins like fresh fish. ${wanted} Tea comes later today.`,
    );
    expect(await chosen('What does a kiln do to clay?', [notes])).toEqual([wanted]);
  });

  test.each([GOAL, 'Write a comprehensive literature review of the state of the art on coffee and blood pressure'])(
    '"%s" keeps every paper on its subject, and none that is only near it',
    async (goal) => {
      const on = Array.from({ length: 40 }, (_, at) => paper(at, `Coffee raised blood pressure in cohort ${at}.`));
      const near = Array.from({ length: 10 }, (_, at) => paper(50 + at, `Salt raised blood pressure in cohort ${at}.`));
      expect(await chosen(goal, [...on, ...near])).toEqual(on.map(({ abstract }) => abstract));
    },
  );

  test("each question gets its best passage before any gets its second, and the goal's is first", async () => {
    const texts = [
      'Green tea improves sleep.',
      'Coffee raises blood pressure.',
      'Blood pressure follows coffee closely.',
    ];
    const passages = texts.flatMap((text, at) => passagesOf(paper(at, text)));
    const choice = await bestOf(passages, [GOAL, 'Green tea improves sleep', 'coffee']);
    expect(choice.passages.map(({ text }) => text)).toEqual([texts[1], texts[0], texts[2]]);
  });
});

describe('in a long document', () => {
  const MANUAL = [
    '# The kiln',
    'Pottery takes much patience. Some potters go back to the wheel.',
    '| Setting | Meaning | Default |\n|---|---|---|\n| `soak` | minutes at the peak | 20 |\n| `ramp` | degrees an hour | |',
    '## Cancelling a firing',
    '```sh\nkiln list\nkiln cancel \\\n  --now\n```',
    'A cancelled firing leaves the door locked.',
    '## Upkeep',
    'Dust gathers quickly. To calibrate the probe:',
    '```yaml\nprobe: { offset: 3 }\n```',
    'A backup goes to the memory card.',
    'Visitors log in at the panel.',
  ].join('\n\n');

  test.each([
    ['What is the default soak?', 'Setting: soak; Meaning: minutes at the peak; Default: 20'],
    ['How do I cancel a firing?', 'kiln list ⏎ kiln cancel --now'],
    ['Does a cancelled firing lock the door?', 'A cancelled firing leaves the door locked.'],
    ['How do I calibrate the probe?', 'To calibrate the probe: probe: { offset: 3 }'],
    ['Where does it back up?', 'A backup goes to the memory card.'],
    ['Where is the login?', 'Visitors log in at the panel.'],
  ])('"%s" is answered first', async (question, wanted) => {
    expect((await chosen(question, [document('a.md', MANUAL)]))[0]).toBe(wanted);
  });

  test.each(['\n', '\r\n'])('every row and command is quoted as it stands, with lines that end in %j', (end) => {
    const text = MANUAL.replaceAll('\n', end);
    const quotes = passagesOf(document('a.md', text)).flatMap(({ kind, quote }) => (kind ? quote : []));
    expect(quotes).toHaveLength(4);
    for (const quote of quotes) expect(startOfQuotation(quote, plainTypography(text)), quote).toBeDefined();
  });

  test('a synonym decides between passages that share as many words with the question', async () => {
    const [other, wanted] = ['Old glazes are stirred in winter.', 'Old glazes are removed in winter.'];
    const notes = document('a.md', `Pottery takes much patience.\n\n${other}\n\n${wanted}`);
    expect((await chosen('Are old glazes deleted?', [notes]))[0]).toBe(wanted);
  });
});

describe('by meaning', () => {
  const PARAPHRASE = 'Espresso brings on hypertension.';

  /** All of its vectors have at least the similarity `floor`, as those of some real models do. */
  function embedderOf(id: string, floor: number, embedded: string[] = []): Embedder {
    const vectorOf = (text: string): Float32Array => {
      const vector = new Float32Array(200);
      vector[0] = Math.sqrt(floor);
      vector[text === GOAL || text === PARAPHRASE ? 1 : 1 + embedded.length] = Math.sqrt(1 - floor);
      return vector;
    };
    return { id, embed: async (texts) => texts.map((text) => embedded.push(text) && vectorOf(text)) as Float32Array[] };
  }

  test.each([0, 0.75])('a paraphrase is found and nothing else, where unrelated texts score %f', async (floor) => {
    const records = [paper(1, 'Penguins huddle through the winter.'), paper(2, PARAPHRASE)];
    expect(await chosen(GOAL, records)).toEqual([]);
    expect(await chosen(GOAL, records, { embedder: embedderOf(`floor ${floor}`, floor) })).toEqual([PARAPHRASE]);
  });

  test('few of many passages are embedded, each once, and the rest are still findings', async () => {
    const embedded: string[] = [];
    const embedder = embedderOf('counting', 0, embedded);
    const others = Array.from({ length: 100 }, (_, at) =>
      paper(at + 1, `Coffee raised blood pressure in cohort ${at}.`),
    );
    const records = [paper(0, PARAPHRASE), ...others];
    const findings = await chosen(GOAL, records, { embedder });
    expect(findings).toHaveLength(101);
    expect(await chosen(GOAL, records, { embedder })).toEqual(findings);
    expect(embedded.length).toBeLessThan(40);
    expect(embedded).toEqual([...new Set(embedded)]);
  });
});

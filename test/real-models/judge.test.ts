import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport } from '../../src/index.js';
import { ENTAILMENT_MODEL } from '../../src/research/meaning/catalogue.js';
import { entailmentModel, findLocalJudge } from '../../src/research/meaning/entailment.js';
import { runModel } from '../../src/research/meaning/runtime.js';
import { folderOf } from '../../src/research/meaning/store.js';

/** From transformers 5.17 in float32. It got each passage in NFKC, since it skips that step of the model's tokenizer. */
const REFERENCE: { passage: string; claim: string; logits: number[] }[] = JSON.parse(
  readFileSync(new URL('entailment-reference.json', import.meta.url), 'utf8'),
);
/** What 8-bit matrices cost, in logits that lie up to 8 apart. */
const TOLERANCE = 0.6;

test('the graph and its tokenizer give the logits of the reference implementation', async () => {
  const inputs = REFERENCE.map(({ passage, claim }) => ({ text: passage, pair: claim }));
  const outputs = await runModel(entailmentModel(folderOf(ENTAILMENT_MODEL)), inputs);
  for (const [at, { logits }] of REFERENCE.entries()) {
    const errors = logits.map((logit, label) => Math.abs(logit - (outputs[at]?.[label] ?? Number.NaN)));
    expect(Math.max(...errors)).toBeLessThan(TOLERANCE);
  }
});

test.each([
  ['In older adults, exercise improved memory.', 'Exercise improves memory', 'for'],
  ['Recall was better after a month of daily workouts.', 'Exercise improves memory', 'for'],
  ['Exercise failed to improve memory.', 'Exercise improves memory', 'against'],
  ['We asked whether exercise improves memory.', 'Exercise improves memory', 'neither'],
  ['Exercise and memory were measured weekly.', 'Exercise improves memory', 'neither'],
  ['Exercise improves mood.', 'Exercise improves memory', 'neither'],
  ['Penguins never fly south in winter.', 'Exercise improves memory', 'neither'],
  ['Warfarin increases stroke risk.', 'Aspirin reduces stroke risk', 'neither'],
  ['The motor domain of dynein binds microtubules.', 'β1/Ketel is able to bind microtubules', 'neither'],
  ['A lease lasts 30 seconds.', 'A lease lasts 15 seconds', 'against'],
  ['Every backup is encrypted before it leaves the building.', 'Backups are encrypted', 'for'],
  ['The backup runs every night at two.', 'Backups are encrypted', 'neither'],
  ['We moved the launch from March to June.', 'The launch is in March', 'against'],
])('"%s", for the claim "%s", is %s', async (passage, claim, stance) => {
  const judge = await findLocalJudge();
  expect(await judge?.judge([{ passage, claim, context: '' }])).toMatchObject([{ stance }]);
});

test('a mission weighs hypotheses against everyday notes, and flags only the notes that conflict', async () => {
  const path = mkdtempSync(join(tmpdir(), 'notes-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  const backups = 'Every backup is encrypted before it leaves the building. The backup runs every night at two.';
  const notes = {
    'backups.md': `# Backups\n\n${backups}`,
    'backups copy.txt': backups,
    'policy.md': '# Policy\n\nOld backups are kept for 30 days.',
    'meeting.md': '# Meeting\n\nOld backups are kept for 90 days. We have never tested restoring a backup.',
    'kitchen.md': '# Kitchen\n\nThe coffee machine is not to be used at night.',
  };
  for (const [name, text] of Object.entries(notes)) writeFileSync(join(path, name), text);
  const client = await createNode({ research: { sources: { files: { path } } } });
  onTestFinished(() => client.close());

  const { id } = await client.createMission({
    goal: 'How long are old backups kept?',
    hypotheses: ['Backups are encrypted', 'Restoring a backup has been tested', 'Backups are expensive'],
    researchPolicy: { sources: ['files'] },
    maxCycles: 1,
  });
  const { hypotheses } = await client.waitForMission(id);
  expect(hypotheses.map(({ confidence }) => confidence)).toEqual([0.667, 0.333, 0.5]);
  expect((await missionReport(client, id)).data.contradictions).toHaveLength(1);
});

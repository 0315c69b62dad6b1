/**
 * A small project, and a script that builds a feature in it with `team_feature`. Both parts add a line at the end of
 * one file, so they conflict, and one part is wrong at first. Every mend depends on the agent having been told of the
 * fault, and every approval on what the reviewer finds in its own folder.
 */
import type { Move, Script, Turn } from '../../support/model-server/server.js';

export const GOAL = 'Add mean and median';

export const PROJECT = {
  'package.json': `${JSON.stringify({ name: 'stats', type: 'module', scripts: { test: 'node --test' } })}\n`,
  'index.js': "export { sum } from './sum.js';\n",
  'sum.js': 'export const sum = (values) => values.reduce((a, b) => a + b, 0);\n',
  'sum.test.js': testOf('sum', 13),
};

const PARTS = ['mean', 'median'] as const;
type Part = (typeof PARTS)[number];

const MEAN = "import { sum } from './sum.js';\n\nexport const mean = (values) => sum(values) / values.length;\n";
const UNSORTED_MEDIAN = 'export const median = (values) => values[values.length >> 1];\n';
export const MEDIAN = 'export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];\n';
const exportOf = (part: Part) => `export { ${part} } from './${part}.js';`;
export const MERGED_INDEX = `${PROJECT['index.js']}${PARTS.map(exportOf).join('\n')}\n`;

function testOf(name: string, expected: number | string): string {
  return `import assert from 'node:assert';
import test from 'node:test';
import { ${name} } from './index.js';

test('${name} of three values', () => assert.equal(${name}([9, 1, 3]), ${expected}));
`;
}

const result = (text: string, fields: object): Move => ({
  say: `${text}\n\n\`\`\`society-result\n${JSON.stringify(fields)}\n\`\`\``,
});

export const stepOf = ({ prompts }: Turn): string | undefined => /Your step: "([^"]+)"/.exec(prompts.join('\n'))?.[1];

function code(part: Part, { prompt }: Turn): Move[] {
  if (prompt.includes('median of three values')) {
    return [{ shell: `printf %s '${MEDIAN}' > median.js` }, { say: 'Sort the values before taking the median.' }];
  }
  return [
    { write: `${part}.js`, text: part === 'mean' ? MEAN : UNSORTED_MEDIAN },
    { write: `${part}.test.js`, text: testOf(part, part === 'mean' ? '13 / 3' : 3) },
    { shell: `echo "${exportOf(part)}" >> index.js` },
    { say: `Add ${part}, with a test.` },
  ];
}

function review(files: string, expected: string[], { results: [seen = ''] }: Turn): Move[] {
  const missing = expected.filter((text) => !seen.includes(text));
  const verdict =
    missing.length === 0
      ? { decision: 'approve', feedback: 'It does what was asked.' }
      : { decision: 'reject', feedback: `My folder lacks ${missing}: ${seen}` };
  return [{ shell: `cat ${files}` }, result('I read the code.', verdict)];
}

function merge({ prompt }: Turn): Move[] {
  if (!/conflict[^#]*index\.js/i.test(prompt)) return [result('I was told of no conflict.', { status: 'failed' })];
  return [
    { shell: "grep -c '^<<<<<<<' index.js && sed -i '/^[<=>|]\\{7\\}/d' index.js" },
    { say: 'Add mean and median, each with a test. Both are exported from index.js.' },
  ];
}

export const buildFeature = ((turn) => {
  const step = stepOf(turn);
  const part = PARTS[Number(/^build\[(\d)\]/.exec(step ?? '')?.[1])];
  if (part && step?.endsWith('/code')) return code(part, turn);
  if (part) return review(`index.js ${part}.js`, [exportOf(part), part === 'mean' ? 'sum(values)' : 'toSorted'], turn);
  if (step === 'merge') return merge(turn);
  if (step === 'review_merge') return review('index.js', PARTS.map(exportOf), turn);
  if (step !== 'split') throw new Error(`The script has nothing for this prompt: ${turn.prompt}`);
  const output = PARTS.map((name) => ({
    title: `Add ${name}`,
    task: `Write ${name}.js, and export it from index.js.`,
  }));
  return [result('The two functions do not depend on each other.', { output })];
}) satisfies Script;

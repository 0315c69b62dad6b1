import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resultFrom } from '../../src/cli/result-flags.js';
import { tempFolder } from '../support/daemon.js';

function saved(name: string, text: string): string {
  const path = join(tempFolder(), name);
  writeFileSync(path, text);
  return path;
}

test("a memo loses its editor's line ends, and an artifact keeps them", async () => {
  const path = saved('a.txt', 'one\r\ntwo\r\n');
  expect(await resultFrom({ file: path, artifact: [{ type: 'diff', path }] })).toMatchObject({
    memo: 'one\ntwo\n',
    artifacts: [{ content: 'one\r\ntwo\r\n' }],
  });
});

test('text that looks like a number stays as it was written', async () => {
  const result = saved('result.yaml', 'memo: 1.10\ncards: [{ content: 007, tags: [2024], confidence: 0.8 }]');
  expect(await resultFrom({ result })).toMatchObject({
    memo: '1.10',
    cards: [{ content: '007', tags: ['2024'], confidence: 0.8 }],
  });
});

test.each(['', 'Just words.'])('a result file that holds %j is refused with the remedy', async (text) => {
  await expect(resultFrom({ result: saved('result.yaml', text) })).rejects.toThrow(/result\.yaml: .*use --file/);
});

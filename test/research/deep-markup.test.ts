import { expect, test } from 'vitest';
import { createSource } from '../../src/index.js';
import { folderOf } from './sources-support.js';

test('a page of unclosed tags is listed as not read, and a page that is only deep is read', async () => {
  const path = folderOf({ 'deep.html': `${'<div>'.repeat(900)}Kelp`, 'open.html': `${'<div>'.repeat(200_000)}Kelp` });
  const skipped: object[] = [];
  const found = await createSource('files', { path }).search({ query: 'kelp', onSkipped: (one) => skipped.push(one) });
  expect(found.map(({ id }) => id)).toEqual(['file:deep.html']);
  expect(skipped).toEqual([{ id: 'file:open.html', reason: 'its elements are nested over 1000 deep' }]);
});

/** Previews and downloads of what another member delivered. */

import { buffer } from 'node:stream/consumers';
import { crc32, deflateSync } from 'node:zlib';
import { describe, expect } from 'vitest';
import { fromBuffer } from 'yauzl';
import type { StepResult } from '../../src/index.js';
import { folderWith, noise } from '../files/support.js';
import { PATIENTLY } from '../support/daemon.js';
import { browserTest, look } from './browser.js';
import { copiedBy, downloadBy, openStep, sharedPair } from './step-page.js';

const SCRIPT = '<script>localStorage.ran = "yes"</script>';
const PAGES = [
  { name: 'page.html', media_type: 'text/html', content: `<!doctype html>${SCRIPT}` },
  { name: 'logo.svg', media_type: 'image/svg+xml', content: `<svg xmlns="http://www.w3.org/2000/svg">${SCRIPT}</svg>` },
  { name: 'photo.png', media_type: 'image/png', content: `<svg xmlns="http://www.w3.org/2000/svg">${SCRIPT} </svg>` },
  { name: 'paper.pdf', media_type: 'application/pdf', content: '%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\n%%EOF' },
  { name: 'notes.md', content: `${SCRIPT}\n\n![x](/assets/icon.svg) [go](javascript:alert(1))` },
];

/** A red square of 40 pixels, whose header can claim another size. */
function png(side = 40): Buffer {
  const word = (value: number): Buffer => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  function chunk(type: string, data: Buffer): Buffer {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  }
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([word(side), word(side), Buffer.from([8, 2, 0, 0, 0])])),
    chunk('IDAT', deflateSync(Buffer.from(`00${'ff0000'.repeat(40)}`.repeat(40), 'hex'))),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

function unzip(zip: Buffer): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  return new Promise((resolve, reject) =>
    fromBuffer(zip, { lazyEntries: true }, (error, archive) => {
      if (error) return reject(error);
      archive.on('error', reject).on('end', () => resolve(files));
      archive.on('entry', (entry) =>
        archive.openReadStream(entry, async (_, stream) => {
          files[entry.fileName] = (await buffer(stream)).toString();
          archive.readEntry();
        }),
      );
      archive.readEntry();
    }),
  );
}

describe("a peer's result", { timeout: 120_000 }, () => {
  const pair = sharedPair();

  async function deliver(files: { name: string; content?: string | Buffer; path?: string }[], more?: StepResult) {
    const { ada, ben } = await pair();
    const steps = [
      { step_id: 'make', description: 'Make the files.' },
      { step_id: 'rest', description: 'Wait.', depends_on: ['make'], wait_for: 'never' },
    ];
    const { chain_id } = await ada.client.summon({ goal: 'Files', steps });
    await ben.client.getPendingSteps({ waitMs: PATIENTLY.timeout });
    const artifacts = files.map((file) => ({ artifact_type: 'file', ...file }));
    await ben.client.submitStep('make', { chain_id, memo: 'Here they are.', artifacts, ...more });
    const opened = await openStep(ada.home, chain_id, 'make');
    const artifact = (name: string) =>
      opened.panel.locator('.artifact').filter({ has: opened.page.locator('summary', { hasText: name }) });
    async function preview(name: string) {
      await artifact(name).locator('summary').click();
      return artifact(name).locator('.preview');
    }
    const download = (name: string) => downloadBy(artifact(name).getByRole('button', { name: 'Download' }));
    return { ...opened, preview, download };
  }

  browserTest('has previews of text, Markdown, JSON, images and folders, which download as they are', async () => {
    const { page, preview, download } = await deliver([
      { name: 'windows.txt', content: Buffer.from('\ufeffGrüße\r\n', 'utf16le') },
      { name: 'latin.csv', content: Buffer.from('café;3', 'latin1') },
      { name: 'notes.md', content: '\ufeff# Findings\n\nIt is **so**.\n\n- One\n- Two' },
      { name: 'data.json', content: '{"id":12345678901234567890,"tags":["a, b"],"none":{}}' },
      { name: 'chart.png', content: png() },
      { name: 'site', path: folderWith({ 'index.html': 'Hello', 'css/a.css': 'a{}', 'empty/': '', '..\\up': 'Up' }) },
    ]);
    await (await preview('windows.txt')).getByText('Grüße', { exact: true }).waitFor();
    await (await preview('latin.csv')).getByText('café;3').waitFor();
    await (await preview('notes.md')).getByRole('heading', { name: 'Findings' }).waitFor();
    expect(await (await preview('data.json')).locator('pre').textContent()).toBe(
      '{\n  "id": 12345678901234567890,\n  "tags": [\n    "a, b"\n  ],\n  "none": {}\n}',
    );
    await (await preview('chart.png')).getByRole('img', { name: '40 × 40' }).waitFor();
    const pixel = '[...document.querySelector(".preview canvas").getContext("2d").getImageData(9, 9, 1, 1).data]';
    expect(await page.evaluate(pixel)).toEqual([255, 0, 0, 255]);
    await (await preview('site')).getByText('css/a.css 3 B').waitFor();
    await look(page, 'artifacts');

    expect(await download('chart.png')).toMatchObject({ name: 'chart.png', bytes: png() });
    const folder = await download('site');
    expect([folder.name, await unzip(folder.bytes)]).toEqual([
      'site.zip',
      { 'index.html': 'Hello', 'css/': '', 'css/a.css': 'a{}', 'empty/': '', '.._up': 'Up' },
    ]);
  });

  browserTest('never runs as a page, in a preview or at its address in a new tab', async () => {
    const { page, panel, preview, download } = await deliver([
      ...PAGES.map((file) => ({ ...file, content: Buffer.from(file.content) })),
      { name: 'a\u202etxt.html', content: SCRIPT },
      { name: '.bashrc', content: 'ls' },
    ]);
    for (const { name, content } of PAGES) {
      await (await preview(name)).getByText(name === 'paper.pdf' ? '%PDF-1.4' : SCRIPT).waitFor();
      const saved = await download(name);
      expect([saved.name, saved.bytes.toString()]).toEqual([name, content]);

      const tab = await page.context().newPage();
      await tab.goto(page.url());
      await Promise.all([tab.waitForEvent('download'), tab.evaluate(`location.href = ${JSON.stringify(saved.url)}`)]);
      expect(tab.url()).not.toBe(saved.url);
      await tab.close();
    }
    expect(await panel.locator('.artifact :is([src], [href], [data], iframe, script, svg)').count()).toBe(0);
    expect(await page.evaluate('localStorage.ran')).toBeUndefined();
    expect((await download('a_txt.html')).name).toBe('a_txt.html');
    expect((await download('.bashrc')).name).toMatch(/^_bashrc/);
  });

  browserTest('shows only the start of what is large, and says so when a file has no preview', async () => {
    const log = Buffer.from('a line, 😀\n'.repeat(500_000));
    const { preview, download } = await deliver([
      { name: 'long.log', content: log },
      { name: 'huge.png', content: png(30_000) },
      { name: 'cut.png', content: png().subarray(0, 40) },
      { name: 'noise.bin', content: noise(5_000) },
      { name: 'deep.md', content: `${'> '.repeat(4_900)}deep` },
      { name: 'deep.json', content: '['.repeat(20_000) + ']'.repeat(20_000) },
    ]);
    const start = await preview('long.log');
    await start.getByText('This is only its start.').waitFor();
    expect(await start.locator('pre').textContent()).toMatch(/^a line, 😀\n[\s\S]{0,4000}$/);
    expect((await download('long.log')).bytes.equals(log)).toBe(true);
    await (await preview('huge.png')).getByText('too large to preview').waitFor();
    await (await preview('cut.png')).getByText('damaged').waitFor();
    await (await preview('noise.bin')).getByText('no preview').waitFor();
    await (await preview('deep.md')).getByText('> > >').waitFor();
    await (await preview('deep.json')).getByText('Show more').waitFor();
  });

  browserTest('is copied and downloaded whole, even when the page shows a part', async () => {
    const memo = 'A long answer.\n'.repeat(20_000);
    const { button } = await deliver([], { memo, output: { total: 3 } });
    expect((await copiedBy(button('Copy'))) === memo).toBe(true);
    const saved = await downloadBy(button('Download'));
    expect([saved.name.endsWith('.md'), saved.bytes.toString() === memo]).toEqual([true, true]);
    expect(JSON.parse((await downloadBy(button('Download output'))).bytes.toString())).toEqual({ total: 3 });
  });
});

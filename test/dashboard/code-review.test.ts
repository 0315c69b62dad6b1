/** Reviewing diffs that git made, with comments on their lines. */
import { chmodSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { describe, expect, onTestFinished } from 'vitest';
import { checkingEdits } from '../../src/agents/editing.js';
import type { HeldStep, WorkHandler } from '../../src/index.js';
import { noise } from '../files/support.js';
import { PATIENTLY } from '../support/daemon.js';
import { commit, edit, repository, step, write } from '../workspaces/support.js';
import { browserTest, look } from './browser.js';
import { downloadBy, openStep, sharedPair } from './step-page.js';

const total = (body: string): string => `export function total(prices) {\n  ${body}\n}\n`;
const [BEFORE, AFTER] = ['return sum(prices);', 'return round(sum(prices));'];

const fileIn = (panel: Locator, name: string): Locator =>
  panel.getByRole('list', { name: 'Changed files' }).getByRole('listitem').filter({ hasText: name });
const linesIn = (file: Locator): Promise<string[]> => file.locator('.diff-line').allTextContents();

describe('a code review', { timeout: 120_000 }, () => {
  let shared: string | undefined;
  const pair = sharedPair(() => {
    shared ??= repository({ 'src/total.js': total(BEFORE) });
    return ['--repo', `app=${shared}`];
  });

  async function review(author: WorkHandler, { workspace = false, hasTouch = false } = {}) {
    const { ada, ben } = await pair();
    const attempts: HeldStep[] = [];
    const worker = ben.client.work((held, context) => {
      attempts.push(held);
      return author(held, context);
    });
    const { chain_id } = await ada.client.summon({
      goal: 'Round the total',
      steps: [edit('fix'), step('check', ['fix'], { kind: 'review' })],
      ...(workspace && { workspace: { repo: 'app' } }),
    });
    onTestFinished(async () => {
      await ada.client.cancelChain(chain_id).catch(() => {});
      await worker.stop();
    });
    const phone = { hasTouch, viewport: { width: 390, height: 844 } };
    const opened = await openStep(ada.home, chain_id, 'check', hasTouch ? phone : {});
    await opened.button('Take this review').click();
    async function sendBack(): Promise<string[] | undefined> {
      await opened.button('Request revision').click();
      await expect.poll(() => attempts.length, PATIENTLY).toBe(2);
      return attempts[1]?.feedback;
    }
    return { ...opened, sendBack, chain_id };
  }

  browserTest("sends comments by mouse and keyboard to the author's next attempt, after leaving the page", async () => {
    const { page, panel, button, sendBack, chain_id } = await review(
      ({ attempt }, { cwd }) => write(cwd, { 'src/total.js': total(AFTER), 'NOTES.md': `Attempt ${attempt}\n` }),
      { workspace: true },
    );
    const file = fileIn(panel, 'src/total.js');
    const line = (name: string) => file.getByRole('button', { name: `Comment on ${name}`, exact: true });
    await line('line 2').click();
    await page.keyboard.type('Round to cents.');
    await page.keyboard.press('Escape');
    for (const key of ['ArrowDown', 'Enter', 'Escape', 'ArrowUp', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
    await page.keyboard.type('Keep this for old callers.');
    expect(await file.getByRole('textbox').count()).toBe(2);
    expect(await file.locator('[data-line][tabindex="0"]').count()).toBe(1);
    await line('line 1').click();
    await page.keyboard.type('Never mind.');
    await button('Remove the comment on line 1').click();

    await page.reload();
    await button('Take this review').click();
    expect(await file.getByLabel('Your comment on line 2').inputValue()).toBe('Round to cents.');
    await panel.getByText('2 comments go with your feedback').waitFor();
    await look(page, 'code-review');
    await panel.getByRole('textbox', { name: 'Feedback' }).fill('Nearly.');
    expect(await sendBack()).toEqual([
      [
        'Nearly.',
        `src/total.js, removed line 2 (step fix):\n> -  ${BEFORE}\nKeep this for old callers.`,
        `src/total.js, line 2 (step fix):\n> +  ${AFTER}\nRound to cents.`,
      ].join('\n\n'),
    ]);

    const { client } = (await pair()).ada;
    await expect.poll(async () => (await client.getInbox()).entries, PATIENTLY).toMatchObject([{ step_id: 'check' }]);
    await button('Take this review').click();
    await panel.locator('.diff-line').getByText('Attempt 2').waitFor();
    await panel.getByText('2 files changed +2 −1 Press').waitFor();
    expect(await panel.getByLabel('Your comment').count()).toBe(0);
    await button('Approve').click();
    expect((await client.waitForChain(chain_id)).status).toBe('completed');
    expect(await client.verify(chain_id)).toMatchObject({ ok: true });
  });

  browserTest('shows every kind of change by file, spells out what is invisible, and takes a tap', async () => {
    const repo = repository({ 'old name.txt': 'same\n', 'gone.txt': 'gone\n', 'run.sh': 'ls\n', 'ends.txt': 'a\n' });
    commit(repo, { 'windows.txt': 'a\r\nb\r\n', 'mixed.txt': 'a\n' });
    const author = checkingEdits(() => {
      renameSync(join(repo, 'old name.txt'), join(repo, 'new name.txt'));
      rmSync(join(repo, 'gone.txt'), { force: true });
      chmodSync(join(repo, 'run.sh'), 0o755);
      return write(repo, {
        'ends.txt': 'a',
        'windows.txt': 'a\r\nc\r\n',
        'mixed.txt': 'a\r\n',
        'logo.png': Buffer.concat([Buffer.alloc(1), noise(100)]),
        'latin.txt': Buffer.from('caf\xe9\n', 'latin1'),
        'naïve "b/x"\t\u202e.js': 'if (isAdmin\u200b) /*\u202e } \u2066*/\rdiff --git a/x b/x\n',
        'lock.json': 'line\n'.repeat(20_000),
        'min.js': `${'x'.repeat(1_500)}hidden()\n`,
      });
    }, repo);
    const { page, panel, button, sendBack } = await review(author, { hasTouch: true });
    await panel.getByText('11 files changed').waitFor();
    const titles = await panel.locator('.diff-title, .diff li > details > summary').allTextContents();
    expect(titles.map((title) => title.replace(/ +/g, ' ').trim())).toEqual([
      'ends.txt +1 −1',
      'gone.txt deleted +0 −1',
      'latin.txt not UTF-8: a readable copy of the binary change below +1 −0',
      'latin.txt new, binary',
      'lock.json new +20,000 −0',
      'logo.png new, binary',
      'min.js new +1 −0',
      'mixed.txt +1 −1',
      'naïve "b/x"\\u{9}\\u{202e}.js new +1 −0',
      'new name.txt renamed from old name.txt',
      'run.sh plain file → executable',
      'windows.txt +1 −1',
    ]);
    expect(await linesIn(fileIn(panel, 'ends.txt'))).toEqual(['1-a', '1+a', 'No newline at end of file']);
    expect(await linesIn(fileIn(panel, 'windows.txt'))).toEqual(['1 a', '2-b', '2+c']);
    expect(await linesIn(fileIn(panel, 'mixed.txt'))).toEqual(['1-a', '1+a\\u{d}']);
    const spelt = 'if (isAdmin\\u{200b}) /*\\u{202e} } \\u{2066}*/\\u{d}diff --git a/x b/x';
    expect(await linesIn(fileIn(panel, 'naïve'))).toEqual([`1+${spelt}`]);
    expect(await linesIn(fileIn(panel, 'lock.json'))).toEqual([]);
    await look(page, 'diff');

    await button('Show 508 more characters').tap();
    await panel.getByText('hidden()').waitFor();
    await fileIn(panel, 'lock.json').locator('summary').tap();
    await button('Show more (19,600 lines left)').waitFor();
    const saved = await downloadBy(panel.locator('.artifact').getByRole('button', { name: 'Download' }));
    expect([saved.name, saved.bytes.includes('GIT binary patch')]).toEqual(['changes.diff', true]);
    await fileIn(panel, 'naïve').getByRole('button', { name: 'Comment on line 1' }).tap();
    await page.keyboard.type('What is this?');
    expect(await sendBack()).toEqual([`naïve "b/x"\\u{9}\\u{202e}.js, line 1 (step fix):\n> +${spelt}\nWhat is this?`]);
  });

  browserTest('hides nothing of a patch that was written by hand', async () => {
    const content = [
      'Here is my patch.\n',
      'diff --git a/miscounted.js b/miscounted.js\n--- a/miscounted.js\n+++ b/miscounted.js\n@@ -1 +1 @@\n-a\n+b\n+extra()\n',
      'diff --git a/stray.js b/stray.js\n--- a/stray.js\n+++ b/stray.js\n@@ -1 +1 @@\n-a\n+b\n\n+stray()\n',
      'diff --git a/named.js b/named.js\n--- a/other.js\n+++ b/other.js\n@@ -7 +7 @@\n-a\n+b\n',
    ].join('');
    const { panel } = await review(() => ({ memo: 'Done.', artifacts: [{ artifact_type: 'diff', content }] }));
    for (const text of ['Here is my patch.', '+extra()', '+stray()']) await panel.getByText(text).waitFor();
    expect(await linesIn(fileIn(panel, 'other.js'))).toEqual(['⋯', '7-a', '7+b']);
    await panel.getByLabel('Show as plain text').check();
    expect(await panel.locator('.preview pre').textContent()).toBe(content);
  });
});

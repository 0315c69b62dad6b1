/** An ACP agent in a workspace, on a real node. */
import { afterEach, expect, test, vi } from 'vitest';
import { acpAgent } from '../../src/index.js';
import { HAS_SANDBOX, PATIENTLY } from '../support/daemon.js';
import { edit, git, nodeWith, repository } from '../workspaces/support.js';
import { conversationsOf, newUser, SCRIPTED, script } from './support.js';

afterEach(() => vi.unstubAllEnvs());

test('its edits and conversation outlast a permission and a question, and its output can be followed', async () => {
  const [user, repo] = [newUser(), repository()];
  const node = await nodeWith(repo);
  node.work(await acpAgent({ command: SCRIPTED, sandbox: HAS_SANDBOX }));
  const description = script(
    [
      { shell: 'echo half > draft' },
      { permit: { kind: 'fetch' } },
      { say: JSON.stringify({ status: 'needs_input', question: 'Good?' }) },
    ],
    [{ shell: 'echo whole >> draft' }, { say: 'Finished.' }],
  );
  const steps = [edit('code', [], { description })];
  const { chain_id } = await node.summon({ goal: 'Improve the app', workspace: { repo: 'app' }, steps });
  for (const [asked, answer] of [
    ['asks for permission', 'allow'],
    ['Good?', 'Very good'],
  ] as const) {
    await vi.waitFor(async () => {
      const [open] = await node.listQuestions();
      expect(open?.question).toContain(asked);
      await node.answer(open?.id ?? '', answer);
    }, PATIENTLY);
  }

  let output = '';
  for await (const { text } of node.followStep('code', { chain_id })) output += text;
  expect(output).toMatch(/allow_once.*Finished\./s);
  expect(await node.waitForChain(chain_id)).toMatchObject({ status: 'completed', spent: { cost: 0.5, tokens: 200 } });
  await node.checkoutChain(chain_id, { branch: 'feature' });
  expect(git(repo, 'show', 'feature:draft')).toBe('half\nwhole');
  expect(conversationsOf(user)).toContainEqual([expect.any(String), expect.stringContaining('Very good')]);
});

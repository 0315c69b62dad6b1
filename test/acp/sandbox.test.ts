import { once } from 'node:events';
import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startAcpAgent } from '../../src/agents/acp/start.js';
import { findSandbox, type Sandbox, seatbelt } from '../../src/agents/commands/sandbox.js';
import { namedCommandsHandler } from '../../src/agents/named-commands.js';
import { acpAgent } from '../../src/index.js';
import { repositoryWith } from '../agents/support.js';
import { skipsWithoutSandbox, tempFolder } from '../support/daemon.js';
import { attempt, newUser, script } from './support.js';

afterEach(() => vi.unstubAllEnvs());

const SECRETS = ['.ssh/id_ed25519', '.aws/credentials', '.config/gcloud/a.db', '.codex/auth.json'];
const userWithSecrets = () => newUser(Object.fromEntries([...SECRETS, '.gitconfig'].map((path) => [path, '# a'])));
const readable = `for path in ${SECRETS.join(' ')} .gitconfig; do grep -qs . "$HOME/$path" && echo "reads $path"; done`;
const writable = (paths: string) =>
  `for path in ${paths}; do eval "touch $path/new" 2>/dev/null && echo "writes $path"; done`;
const variables = 'env | grep -o "^[A-Z]*_API_KEY"';

// On macOS the tests' own folders are in the temporary folder, which stays writable.
describe.skipIf(process.platform === 'darwin' || skipsWithoutSandbox("the coding agents' sandbox"))(
  'the strict sandbox',
  () => {
    test('lets a preset write only its own folders, and shows it no credentials but its own', async () => {
      const { HOME } = userWithSecrets();
      const socket = join(HOME, 'agent.sock');
      const server = createServer().listen(socket);
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      // A link in the temporary folder must not show what it leads to in a second place.
      const link = `${tempFolder()}-link`;
      symlinkSync(join(HOME, '.ssh'), link);
      onTestFinished(() => rmSync(link));
      const given = { SSH_AUTH_SOCK: socket, ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'b', CLAUDE_LINK: link };
      for (const [name, value] of Object.entries(given)) vi.stubEnv(name, value);

      const moves = [
        writable(`. '$TMPDIR' '~/.claude' '~/bin' '~/.codex' '~' /var/tmp`),
        `${readable}; ls $CLAUDE_LINK/; test -S ~/agent.sock && echo socket; ${variables}`,
      ].map((shell) => ({ shell }));
      const handler = await acpAgent({ agent: 'claude', cwd: tempFolder(), writable: [join(HOME, 'bin')] });
      const { memo } = await attempt(handler, { description: script([...moves, { mode: true }]) });
      expect(memo?.split('\n')).toEqual([
        ...['writes .', 'writes $TMPDIR', 'writes ~/.claude', 'writes ~/bin'],
        ...['reads .gitconfig', 'ANTHROPIC_API_KEY', 'default'],
      ]);
    });

    test('still gives the diff of an edit in a subfolder of a repository', async () => {
      newUser();
      const cwd = join(repositoryWith({ 'sub/a.txt': 'old\n' }), 'sub');
      const description = script([{ shell: 'echo new > a.txt; echo Edited' }]);
      const { artifacts } = await attempt(await acpAgent({ agent: 'claude', cwd }), { edits: true, description });
      expect(artifacts).toEqual([{ artifact_type: 'diff', content: expect.stringContaining('-old\n+new') }]);
    });

    test('keeps a planner from editing the folder that it reads', async () => {
      newUser();
      const [home, cwd] = [tempFolder(), tempFolder()];
      const containment = { confinement: { sandbox: findSandbox() as Sandbox, home, hidden: [] } };
      const { planner } = await startAcpAgent(
        { agent: 'claude' },
        { cwd, stepsFolder: join(home, 'steps'), containment },
      );
      const planned = await planner.plan(
        { goal: 'A goal', agents: [], allowSelfReview: false, actions: [] },
        new AbortController().signal,
      );
      expect([planned?.steps, readdirSync(cwd)]).toMatchObject([[{ step_id: 'planned' }], []]);
    });

    test('holds a named command in a worktree, and only there', async () => {
      const { HOME } = userWithSecrets();
      vi.stubEnv('OPENAI_API_KEY', 'b');
      const [home, cwd] = [tempFolder(), tempFolder()];
      const handler = namedCommandsHandler(
        { test: `${writable(`. '~'`)}; ${readable}; ${variables}; true` },
        {
          cwd,
          stepsFolder: join(home, 'steps'),
          containment: { confinement: { sandbox: findSandbox() as Sandbox, home, hidden: [] } },
        },
      );
      const printed = async (context: object) => (await attempt(handler, { run: 'test' }, context)).memo?.split('\n');
      expect(await printed({ cwd })).toEqual(['writes .', 'reads .gitconfig']);
      expect(readdirSync(HOME)).not.toContain('new');
      expect(await printed({})).toEqual(
        expect.arrayContaining(['writes ~', 'reads .ssh/id_ed25519', 'OPENAI_API_KEY']),
      );
    });
  },
);

test('the macOS profile denies writes before it allows any, and hides sockets', () => {
  const rules = [
    { path: '/work', access: 'write', isFolder: true },
    { path: '/work/agent.sock', access: 'none', isFolder: false },
  ] as const;
  const profile = (strict?: { inUse: [] }) => seatbelt.prefix(rules, () => '', strict).at(-1);
  expect(profile({ inUse: [] })).toMatch(
    /\(deny file-write\*\).*allow file-read-data file-write\* \(subpath \(param "P0"/,
  );
  expect(profile({ inUse: [] })).toContain('(deny network-outbound (remote unix-socket (subpath (param "P1"))))');
  expect(profile()).not.toContain('(deny file-write*)');
});

import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createNode } from '../../src/index.js';
import { Secrets } from '../../src/secrets/secrets.js';
import { secretsInVariable } from '../../src/secrets/variables.js';
import { PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { git, repositoryWith } from './support.js';

function knowing(variables: Record<string, string>): Secrets {
  const secrets = new Secrets();
  for (const [name, value] of Object.entries(variables))
    for (const secret of secretsInVariable(name, value)) secrets.add(secret);
  return secrets;
}

const base64 = (text: string) => Buffer.from(text).toString('base64');
const everyByte = (text: string) => Buffer.from(text).toString('hex').replace(/../g, '%$&');
const asciiJson = (text: string) =>
  JSON.stringify(text).replace(/[^ -~]|[<>&]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

const ENCODINGS: Record<string, (text: string) => string> = {
  plain: (text) => text,
  base64,
  base64url: (text) => Buffer.from(text).toString('base64url'),
  'wrapped base64': (text) => base64(text).replace(/.{16}/g, '$&\r\n  '),
  'wrapped base64 in a diff': (text) => base64(text).replace(/.{16}/g, '$&\n+'),
  'wrapped base64 in JSON': (text) => JSON.stringify(base64(text).replace(/.{16}/g, '$&\n')),
  'base64 in a URL': (text) => encodeURIComponent(base64(text)),
  hex: (text) => Buffer.from(text).toString('hex'),
  'upper-case hex': (text) => Buffer.from(text).toString('hex').toUpperCase(),
  URL: encodeURIComponent,
  'URL, every byte': everyByte,
  form: (text) => new URLSearchParams({ text }).toString(),
  JSON: (text) => JSON.stringify(text).replaceAll('/', '\\/'),
  'JSON in JSON': (text) => JSON.stringify(JSON.stringify(text)),
  'ASCII JSON': asciiJson,
};

describe('masking', () => {
  test.each(Object.entries(ENCODINGS))('finds a secret wherever it stands in %s', (_name, encode) => {
    const unit = fc.constantFrom(...'abnrtuXYZ0189/+=&?"\\<é€ _-');
    const secret = fc.string({ unit, minLength: 8, maxLength: 40 }).map((middle) => `s3c${middle}r3t`);
    const around = fc.stringMatching(/^[g-m :]{0,9}$/);
    fc.assert(
      fc.property(secret, around, around, (value, before, after) => {
        const masked = knowing({ A_TOKEN: value }).mask(`<${encode(before + value + after)}>`);
        expect(masked).toMatch(/^<[\s\S]*\[redacted\][\s\S]*>$/);
        // No more is left than the text around the secret, and the characters that the two share.
        const left = masked.replace(/\[redacted\]|\s|\+/g, '');
        expect(left.length).toBeLessThanOrEqual(encode(before + after).length + 16);
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test.each([
    ['PGPASSWORD', 'hunter2', 'hunter2'],
    ['DB_PASSWORD', 'sunrise', 'sunrise'],
    ['DB_PASS', '4815162', '4815162'],
    ['API_KEY_STAGING', '9f8e7d6c5b4a', '9f8e7d6c5b4a'],
    ['DATABASE_URL', 'postgres://app:sunrise@db/app', 'sunrise'],
    ['DATABASE_URL', 'postgres://app:app_dev@db/shop', 'app:app_dev@'],
    ['npm_config_authToken', 'correcthorse', 'correcthorse'],
    ['DATABASE_URL', 'postgres://app:p%40ss-word@db/app', 'p@ss-word'],
    ['REMOTE', 'https://0123456789abcdefghij0123@example.org/r.git', '0123456789abcdefghij0123'],
    ['CONNECTION', 'Server=db;Password=tr0ub4dor;User=app', 'tr0ub4dor'],
    ['ANYTHING', 'ghp_0123456789abcdefghijklmn', 'ghp_0123456789abcdefghijklmn'],
    ['TLS', `-----BEGIN PRIVATE KEY-----\n${'Ab3'.repeat(20)}\n-----END PRIVATE KEY-----`, 'Ab3'.repeat(20)],
  ])('knows the secret in %s', (name, value, secret) => {
    expect(knowing({ [name]: value }).mask(`It is ${secret}.`)).toBe('It is [redacted].');
  });

  test('leaves short and ordinary values, and settings that only concern secrets', () => {
    const variables = {
      OLLAMA_API_KEY: 'ollama',
      POSTGRES_PASSWORD: 'postgres',
      USE_AUTH: 'true',
      MAX_TOKENS: '100000000',
      TOKEN_FILE: 'secrets/token.txt',
      KEYBOARD_LAYOUT: 'us-international',
      AUTH_BACKEND: 'database',
      AUTH_REALM: 'internal',
      SSH_KEY_ALGORITHM: 'ed25519',
      TOKEN_ENCODING: 'cl100k_base',
      SORT_KEY: 'created_at',
      PWD: '/srv/project',
      DATABASE_URL: 'postgres://app@db.example.org:5432/app',
    };
    const text = `${Object.values(variables).join(' ')} db="app_dev"`;
    expect(knowing({ ...variables, DEV_URL: 'postgres://app:app_dev@db/shop' }).mask(text)).toBe(text);
  });
});

const SECRETS = { DB_PASSWORD: 'pw-4f1d9a77c2', OPENAI_API_KEY: 'sk-test-83b1c0de55aa', DEPLOY_TOKEN: 'dt_99ab12cd34' };

test('a command gets few variables, and no member ever holds a secret that it printed or wrote to a file', async () => {
  const cwd = repositoryWith({ 'a.txt': 'a\n' });
  // The command has no way to the password but this file.
  writeFileSync(join(cwd, '.git', 'found'), SECRETS.DB_PASSWORD);
  const command = `case $(cat) in
    *'"print"'*) env; cat .git/found; echo; printf %.9s "$OPENAI_API_KEY"; sleep 0.1; echo "\${OPENAI_API_KEY#?????????}" ;;
    *'"fail"'*) { echo "$DEPLOY_TOKEN"; head -c 1292 /dev/zero | tr '\\0' x; } >&2; exit 1 ;;
    *'"text"'*) echo "key=$OPENAI_API_KEY" > new.txt; echo "$DEPLOY_TOKEN" | base64 >> new.txt; echo done ;;
    *'"binary"'*) printf '\\0%s' "$OPENAI_API_KEY" > new.bin; echo done ;;
  esac`;
  const env = { ...SECRETS, COLOUR: 'green', SIZE: 'large' };
  const args = ['--exec', command, '--cwd', cwd, '--env', 'DEPLOY_TOKEN', '--env', 'COLOUR'];
  const { client } = await startDaemon(args, tempFolder(), env);
  const stepOf = async (step_id: string, edits = false) => {
    const steps = [{ step_id, description: 'd', edits, max_retries: 0 }];
    return (await client.waitForChain((await client.summon({ goal: 'g', steps })).chain_id)).steps[0];
  };

  const { memo } = (await stepOf('print')).result;
  for (const line of [
    'COLOUR=green',
    'DEPLOY_TOKEN=[redacted]',
    'OPENAI_API_KEY=[redacted]',
    `HOME=${process.env.HOME}`,
  ])
    expect(memo.split('\n')).toContain(line);
  expect(memo).toMatch(/\n\[redacted\]\n\[redacted\]$/);
  expect(memo).not.toMatch(/SIZE|DB_PASSWORD/);

  const { detail } = (await stepOf('fail')).history[0];
  expect(detail).toMatch(/: …dacted\]\nx+\nThe command was not given .*DB_PASSWORD.* --env NAME/);

  const { result } = await stepOf('text', true);
  expect(result.artifacts[0].content).toMatch(/\+key=\[redacted\]\n\+\[redacted\].{0,4}\n$/);
  expect(result.memo).toMatch(/masked in the diff/);
  expect(await stepOf('binary', true)).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/new\.bin holds a secret/),
  });
});

test("the node's own key, token and invites are masked in whatever it signs, however that reaches it", async () => {
  const { client, home } = await startDaemon();
  const { invite } = await client.getInvite();
  const own = [
    readFileSync(join(home, 'key'), 'utf8').slice(0, 64),
    readFileSync(join(home, 'api-token'), 'utf8').trim(),
  ];
  const text = [...own, invite].join(' ');
  const masked = '[redacted] [redacted] [redacted]';

  const steps = [
    { step_id: 'a', description: text },
    { step_id: 'check', kind: 'review' as const, description: 'd', depends_on: ['a'] },
  ];
  const { chain_id } = await client.summon({ goal: text, steps, allow_self_review: true });
  await client.claimStep('a');
  await client.submitStep('a', {
    memo: text,
    artifacts: [{ artifact_type: 't', content: base64(invite) }],
    cards: [text],
  });
  await client.claimStep('check');
  await client.reviewStep('check', { decision: 'approve', feedback: text });
  expect(await client.waitForChain(chain_id)).toMatchObject({
    goal: masked,
    steps: [
      {
        description: masked,
        result: {
          memo: masked,
          artifacts: [{ content: expect.stringContaining('[redacted]') }],
          findings: { cards: [{ content: masked }] },
        },
      },
      { result: { memo: masked } },
    ],
  });
  expect(await client.addCard({ content: text })).toMatchObject({ content: masked });

  client.work(async (_step, { requestApproval }) => {
    await requestApproval('publish', { text });
    throw new Error(`${'x'.repeat(19_980)}${own[0]}`);
  });
  const gated = { goal: 'g', steps: [{ step_id: 'b', description: 'd', max_retries: 0 }], approvalGates: ['publish'] };
  await client.createMission({ ...gated, maxCycles: 1, policy: 'autonomous' });
  await expect
    .poll(() => client.listApprovals(), PATIENTLY)
    .toMatchObject([{ details: expect.stringContaining(masked) }]);
  const [approval] = await client.listApprovals();
  await client.approve(approval.id);
  expect((await client.waitForChain(approval.chain_id)).steps[0].history[0].detail).toMatch(/x\[redacted\]$/);
});

test('a binary patch that adds a secret to a large file is refused, and one that deletes such a file is taken without it', async () => {
  const node = await createNode();
  onTestFinished(() => node.close());
  const { invite } = await node.getInvite();
  const large = Buffer.concat([Buffer.alloc(1), randomBytes(50_000)]);
  const cwd = repositoryWith({ 'data.bin': large });
  const adding = (text: string) => {
    writeFileSync(join(cwd, 'data.bin'), Buffer.concat([large, Buffer.from(text)]));
    const content = git(cwd, ['diff', '--binary']);
    expect(content).toContain('\ndelta ');
    return node.submitStep('a', { artifacts: [{ artifact_type: 'diff', content }] });
  };
  const { chain_id } = await node.summon({ goal: 'g', steps: [{ step_id: 'a', description: 'd', edits: true }] });
  await node.claimStep('a');
  await expect(adding(invite)).rejects.toThrow(/data\.bin holds a secret/);

  git(cwd, ['commit', '-am', 'second']);
  rmSync(join(cwd, 'data.bin'));
  await node.submitStep('a', { artifacts: [{ artifact_type: 'diff', content: git(cwd, ['diff', '--binary']) }] });
  const { content } = (await node.waitForChain(chain_id)).steps[0].result.artifacts[0];
  expect(content.match(/^literal .*/gm)).toEqual(['literal 0']);
  git(cwd, ['checkout', '.']);
  git(cwd, ['apply'], content);
  expect(existsSync(join(cwd, 'data.bin'))).toBe(false);
});

test('a text that masking takes past its limit is refused, and the node carries on', async () => {
  vi.stubEnv('DB_PASSWORD', 'k3lp-7');
  onTestFinished(() => void vi.unstubAllEnvs());
  const node = await createNode();
  onTestFinished(() => node.close());
  const content = 'k3lp-7'.padEnd(20_000, '.');
  await expect(node.addCard({ content })).rejects.toMatchObject({ code: 'invalid_input' });
  expect((await node.addCard({ content: content.slice(0, 10) })).content).toBe('[redacted]....');
});

test('a secret is masked in arguments that have no prototype, as those of parseArgs have none', async () => {
  const token = 'tok-args-0123456789abcdef';
  vi.stubEnv('MY_TOKEN', token);
  onTestFinished(() => void vi.unstubAllEnvs());
  const node = await createNode();
  onTestFinished(() => node.close());
  const args = Object.assign(Object.create(null), { url: `https://example.org/?key=${token}` });
  const chain = await node.summon({ goal: 'Fetch it', params: { url: { type: 'string' } }, args });
  expect(chain.args).toEqual({ url: 'https://example.org/?key=[redacted]' });
});

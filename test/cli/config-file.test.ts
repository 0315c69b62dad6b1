/** What `start` would run with, found without starting anything. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { afterEach, expect, test, vi } from 'vitest';
import { nodeOptionsOf } from '../../src/api/node-flags.js';
import { addStartFlags, type StartFlags, startFlagsOf } from '../../src/cli/start-flags.js';
import { nodeOptionsSchema } from '../../src/node/settings.js';
import { encodeInvite } from '../../src/protocol/invite.js';
import { openRoomKey } from '../../src/protocol/room.js';
import { tempFolder } from '../support/daemon.js';

const ADDRESSES = ['/ip4/127.0.0.1/tcp/1', '/ip4/127.0.0.1/tcp/2'];
const INVITE = encodeInvite({ key: openRoomKey('lab'), addresses: ADDRESSES });

const home = tempFolder();
mkdirSync(join(home, 'work'));
writeFileSync(join(home, 'tools.js'), '');
writeFileSync(join(home, 'invite.txt'), Buffer.from(`\ufeff${INVITE}\r\n`, 'utf16le'));

afterEach(() => vi.unstubAllEnvs());

const newCommand = () => addStartFlags(new Command().option('--home <dir>').command('start').exitOverride());

async function settle(file: string | Buffer, ...args: string[]): Promise<StartFlags> {
  writeFileSync(join(home, 'config.yaml'), file);
  const { config: _path, ...flags } = await startFlagsOf(newCommand().parse(args, { from: 'user' }), home);
  return flags;
}

/** Those that start with `./` are paths. */
const SAMPLES: Record<string, string | string[] | true> = {
  exec: 'true',
  agent: 'claude',
  acp: 'my-agent --acp',
  a2a: 'http://127.0.0.1:1',
  'a2a-files': ['http://127.0.0.1:2', 'http://127.0.0.1:3'],
  writable: ['./work', './work'],
  command: ['test=npm test', 'lint=A=1 npm run lint'],
  cwd: './work',
  repo: ['app=/srv/app', 'site=/srv/site'],
  setup: ['app=npm ci', 'site=A=1 make'],
  copy: ['app=.env', 'app=config/local.json'],
  env: ['A_TOKEN', 'COLOUR'],
  hide: ['./work', './tools.js'],
  sandbox: true,
  concurrency: '2',
  'api-port': '7411',
  'trigger-port': '7412',
  'serve-a2a': '7413',
  'serve-plan': ['./a.yaml', './b.yaml'],
  'serve-template': ['bug_fix', 'simple_task'],
  'serve-host': '127.0.0.1',
  'serve-url': 'https://agents.example.org/room',
  'log-format': 'json',
  'log-level': 'debug',
  'until-stdin-ends': true,
  'report-dir': './reports',
  'notify-url': 'http://127.0.0.1:1/hook',
  'notify-exec': 'true',
  'notify-on': ['approval', 'stalled'],
  name: '007',
  room: ['lobby', INVITE],
  'room-file': ['./invite.txt', './invite.txt'],
  capability: ['1.10', 'code'],
  trust: ['anyone', 'anyone'],
  'max-steps-per-day': '5',
  retention: '30d',
  lease: '1m',
  'max-stored-bytes-per-leader': '2GiB',
  'max-unfinished-docs-per-leader': '9',
  listen: ADDRESSES,
  announce: ADDRESSES,
  peer: ADDRESSES,
  relay: ADDRESSES,
  bootstrap: ADDRESSES,
  lan: true,
  research: true,
  'research-agents': '0',
  files: './work',
  'source-url': ['arxiv=http://127.0.0.1:1', 'pubmed=http://127.0.0.1:2'],
  contact: 'ada@example.org',
  embedder: 'ollama:e',
  judge: 'none',
  model: 'ollama:m',
  tools: './tools.js',
  'max-turns': '3',
  'model-timeout': '90s',
  'max-input-chars': '50000',
  'max-output-tokens': '100',
  prices: '3,15',
};

function argsOf(key: string): string[] {
  const sample = SAMPLES[key] ?? [];
  if (sample === true) return [`--${key}`];
  return [sample].flat().map((value) => `--${key}=${value.replace(/^\.\//, `${home}/`)}`);
}

test('every flag of start means the same in the file, whose paths start from its own folder', async () => {
  const keys = newCommand().options.flatMap((option) => (option.negate ? [] : option.name()));
  expect(keys.toSorted()).toEqual([...Object.keys(SAMPLES), 'config'].sort());
  for (const [key, sample] of Object.entries(SAMPLES)) {
    const byFlag = await settle('', ...argsOf(key));
    expect(byFlag, key).not.toEqual({});
    const yaml = Array.isArray(sample) ? sample.map((item) => `\n  - ${item}`).join('') : sample;
    expect(await settle(`${key}: ${yaml}\n`), key).toEqual(byFlag);
    expect(await settle(JSON.stringify({ [key]: sample })), key).toEqual(byFlag);
  }
});

test('every option of a node has a flag, and those not given stay unset', async () => {
  const all = nodeOptionsOf(
    await settle(
      '',
      ...Object.keys(SAMPLES)
        .filter((key) => !['model', 'agent', 'acp', 'a2a'].includes(key))
        .flatMap(argsOf),
    ),
  );
  const set = Object.entries(all).flatMap(([option, value]) => (value === undefined ? [] : option));
  expect([...set, 'home', 'requireTrust'].sort()).toEqual(Object.keys(nodeOptionsSchema.shape).sort());
  expect(all).toMatchObject({ relays: ADDRESSES, lan: true, maxStoredBytesPerLeader: 2 ** 31 });
  expect(nodeOptionsOf(await settle('', '--lan'))).toEqual({ lan: true });
  expect(nodeOptionsOf(await settle('trust: []\nlisten: []\npeer:\n'))).toEqual({ trust: [], listen: [] });
});

test('a flag beats the environment, which beats the file', async () => {
  const file = 'name: filed\nroom: filed\nroom-file: invite.txt\ncapability: a\nlan: yes\ncontact: a@example.org';
  expect(await settle(file)).toMatchObject({ name: 'filed', room: ['filed', INVITE], capability: ['a'], lan: true });
  vi.stubEnv('SOCIETY_ROOM', 'exported');
  vi.stubEnv('SOCIETY_CONTACT', 'b@example.org');
  expect(await settle(file, '--no-lan', '--capability=b', '--name=n')).toEqual({
    name: 'n',
    room: ['exported'],
    capability: ['b'],
    lan: false,
  });
  expect((await settle(file, '--room=typed')).room).toEqual(['typed']);
  expect((await settle(file, ...argsOf('room-file'))).room).toEqual([INVITE, INVITE]);
  expect(await settle('nonsense: 1', '--no-config')).toEqual({ room: ['exported'] });
});

test('a flag also overrides the keys that it leaves with no use', async () => {
  expect(await settle('model: ollama:m\nmax-turns: 2', '--exec=cat')).toEqual({ exec: 'cat' });
  expect(await settle('exec: cat\ncwd: work', '--model=ollama:m')).toEqual({ model: 'ollama:m' });
  expect(await settle('research: true\nfiles: work', '--no-research')).toEqual({ research: false });
});

test('a file is read as editors save it', async () => {
  const folded = INVITE.replace(/.{40}/g, '$&\r\n  ');
  const text = `\ufeff# mine\r\nname:\tada  \r\n\r\nroom: ${folded}\r\napi-port: "7411"\r\n`;
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()]) {
    const { room, ...rest } = await settle(bytes);
    expect(rest).toEqual({ name: 'ada', apiPort: 7411 });
    expect(room?.map((invite) => invite.replaceAll(' ', ''))).toEqual([INVITE]);
  }
});

test.each([
  ['apiPort: 1', /unknown key "apiPort". Write "api-port"/],
  ['capabilities: [a]', /Write "capability"/],
  ['colour: red', /unknown key "colour". The keys are .*listen/],
  ['home: /tmp', /Give --home on the command line/],
  ['api-port: many', /api-port: Give a whole number/],
  ['log-level: loud', /log-level: .*debug, info/],
  ['lan: maybe', /lan: Give true or false/],
  ['name: [a, b]', /name: Give one value/],
  ['peer: {a: b}', /peer: Give <multiaddr>, or a list/],
  ['cwd: gone', /cwd: .*gone: No such folder/],
  ['exec: cat\nmodel: ollama:m', /"exec" and "model"/],
  ['- name', /Write one "key: value"/],
  ['peer:\n\t- a', /line 2, column 1: .*Tabs/],
  [`room: ${INVITE.slice(0, -3)}`, /room: The invite is damaged/],
  [`room: ${INVITE.slice(0, -12)}\n${INVITE.slice(-12)}\nname: a`, /line 2, column 1: [^,]*, indent it\.$/],
])('mistake %# is refused with the file, the place and the remedy', async (file, message) => {
  await expect(settle(file)).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringMatching(new RegExp(`config\\.yaml: .*${message.source}`)),
  });
});

test('named commands may be a map, and keep their settings when --model replaces exec', async () => {
  const file = 'exec: agent\nenv: [COLOUR]\ncommand:\n  test: npm test\n  pass: true\n';
  expect(await settle(file, '--model', 'ollama:m')).toMatchObject({
    command: [
      ['test', 'npm test'],
      ['pass', 'true'],
    ],
    env: ['COLOUR'],
  });
  await expect(settle('command: [a=b, a=c]')).rejects.toThrow('"a" is named twice');
});

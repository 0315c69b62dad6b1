/** What is refused before a daemon starts, and the published signature vectors. */
import { join } from 'node:path';
import { Command } from 'commander';
import { afterEach, expect, test, vi } from 'vitest';
import { addStartFlags, startFlagsOf } from '../../src/cli/start-flags.js';
import { loadTriggers } from '../../src/cli/triggers/load.js';
import { VERIFIERS } from '../../src/cli/triggers/signatures.js';
import { knownSecrets } from '../../src/node/adapters/known-secrets.js';
import { folderWith, PLAN, SECRET } from './support.js';

afterEach(() => vi.unstubAllEnvs());

async function load(lines: string[], files: Record<string, string | Buffer> = {}) {
  const config = `exec: cat\nenv: PASSED\ntriggers:\n  t:\n${lines.map((line) => `    ${line}\n`).join('')}`;
  const home = folderWith({ 'config.yaml': config, 'plan.yaml': PLAN, secret: SECRET, 'in/': '', ...files });
  const flags = await startFlagsOf(addStartFlags(new Command('start')).parse([], { from: 'user' }), home);
  return { home, flags, triggers: await loadTriggers(flags.triggers ?? [], { home, env: flags.env }) };
}

const HOOK = ['webhook: github', 'secret-file: secret'];
const RUN = 'run-mission: m';

test.each<[string[], string | RegExp]>([
  [['webhook: github', RUN], 'triggers.t: A webhook needs a secret. Give "secret-env" or "secret-file".'],
  [['webhook: github', 'secret: hunter22', RUN], /t.secret: A secret is not kept here\. Give [^2]*$/],
  [['webhook: github', 'secret-env: whsec_pasted', RUN], /Give the name of a variable(?!.*pasted)/],
  [['webhook: github', 'secret-env: NOT_SET_HERE', RUN], 'NOT_SET_HERE is not set'],
  [['webhook: github', 'secret-env: PASSED', RUN], 'PASSED is also passed to commands'],
  [['webhook: github', 'secret-file: short', RUN], 'under 6 characters'],
  [['webhook: standard', 'secret-file: words', RUN], 'does not hold a Standard Webhooks secret'],
  [['webhook: gitlab', 'secret-file: secret', RUN], 'Give "github" or "standard"'],
  [HOOK, 'Give "summon", "run-mission", or "signal".'],
  [[...HOOK, RUN, 'summon: plan.yaml'], '"summon" and "run-mission" cannot both be set'],
  [[...HOOK, RUN, 'wehn: true'], 'unknown key "wehn". Did you mean "when"?'],
  [[...HOOK, RUN, 'when:'], 't.when: Give a value'],
  [[...HOOK, RUN, 'when: evnt.type == "a"'], 'Did you mean "event"?'],
  [[...HOOK, RUN, 'when: event.bdoy.ok'], /line 8: triggers.t.when: .*Did you mean "body"/],
  [[...HOOK, RUN, 'when: event.type'], 'is a string, where a boolean is needed'],
  [[...HOOK, RUN, "when: event.body.title == 'issue #1'"], 'YAML would drop the rest of the line'],
  [[...HOOK, RUN, 'args:', "  a: event.type + 'issue #1'"], 'YAML would drop the rest of the line'],
  [[...HOOK, RUN, 'args: { a: params.a }'], 'no variable "params"'],
  [[...HOOK, RUN, 'pattern: "*"'], 'It applies to "folder"'],
  [[...HOOK, 'signal: ci'], 'A signal needs a recipient'],
  [[...HOOK, 'signal: ci', 'match: {}'], 'Name at least one parameter'],
  [[...HOOK, 'summon: none.yaml'], /t.summon: Cannot read .*none.yaml/],
  [[...HOOK, 'summon: plan.yaml'], /Give "title", which .*plan.yaml requires/],
  [[...HOOK, 'summon: plan.yaml', 'args: { titel: event.type }'], 'no parameter "titel". Did you mean "title"?'],
  [['folder: nowhere', RUN], 'No such folder'],
  [['folder: .', RUN], "This is the node's home"],
  [['folder: in', RUN, 'settle: 5'], 'with its unit'],
  [['folder: in', RUN, 'pattern: "*.{a,b}"'], 'as a list'],
  [['folder: in', RUN, 'when: event.type == "add"'], 'added'],
])('%j is refused', async (lines, fault) => {
  vi.stubEnv('PASSED', SECRET);
  await expect(load(lines, { short: 'abc', words: 'not base 64!' })).rejects.toThrow(fault);
});

test('a secret file is read however it was saved, and is masked and hidden from commands', async () => {
  const secret = Buffer.from('\ufeffkept in a file\r\n', 'utf16le');
  const { home, flags, triggers } = await load([...HOOK, RUN], { secret });
  expect(triggers[0]?.source).toMatchObject({ key: Buffer.from('kept in a file') });
  expect(flags.secretFiles).toContain(join(home, 'secret'));
  expect(knownSecrets().mask('it is kept in a file')).toBe('it is [redacted]');
});

test("a secret's variable is masked whatever its name, and leaves the environment", async () => {
  vi.stubEnv('HOOK', 'from a variable');
  await load(['webhook: github', 'secret-env: HOOK', RUN]);
  expect([process.env.HOOK, knownSecrets().mask('from a variable')]).toEqual([undefined, '[redacted]']);
});

test("GitHub's published signature holds, and its body is then found not to be JSON", () => {
  const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
  const verify = VERIFIERS.github(Buffer.from("It's a Secret to Everybody"), { 'x-hub-signature-256': signature }, 0);
  expect(() => verify(Buffer.from('Hello, World!'))).toThrow('not JSON');
  expect(() => verify(Buffer.from('Hello, World?'))).toThrow('signature is wrong');
});

test('the published Standard Webhooks signature holds among others, for five minutes either way', () => {
  const key = Buffer.from('MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', 'base64');
  const headers = {
    'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    'webhook-timestamp': '1614265330',
    'webhook-signature': 'v1,b2xk v1a,b3RoZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  };
  const verify = (lateS: number, changed = {}) =>
    VERIFIERS.standard(
      key,
      { ...headers, ...changed },
      (1614265330 + lateS) * 1000,
    )(Buffer.from('{"test": 2432232314}'));
  for (const lateS of [-300, 300]) expect(verify(lateS).event.body).toEqual({ test: 2432232314 });
  for (const lateS of [-301, 301]) expect(() => verify(lateS)).toThrow('webhook-timestamp');
  expect(() => verify(0, { 'webhook-id': 'msg_other' })).toThrow('signature is wrong');
  expect(() => verify(0, { 'webhook-timestamp': '1614265331' })).toThrow('signature is wrong');
});

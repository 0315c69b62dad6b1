/** Every command line that a reader is shown is parsed by the real commands. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allCommands, callsIn, faultOf, parse, pathOf } from './command-tree.js';
import { JOURNEYS, linesOf, PAGES, ROOT, read, SAMPLES } from './pages.js';

/** The shell lines that are neither a `society-node` command nor a script of this package, and why no test runs them. */
const NOT_RUN: [start: RegExp, reason: string][] = [
  [/^npm (ci|pack|install)\b/, 'They need a registry. `npm run test:install` installs from a tarball and from git.'],
  [/^(\w+=\S+ )*npx vitest |^\.ci\/run/, 'They run tests.'],
  [/^(sudo|journalctl|launchctl|sed) /, "They install a service, and need root or the service's manager."],
  [/^git add -N /, 'It is plain git, and would change this checkout.'],
  [/^ssh -L /, 'It needs a server. dashboard/ports.test.ts forwards a port in the same way.'],
  [/^pip install /, 'They download. interop/python-install.test.ts installs from a wheel and from git.'],
  [/ ollama serve$/, 'It needs Ollama.'],
  [/^(curl|call)\b/, 'They need curl, jq and a daemon in the real home. http.test.ts calls the same routes.'],
];

const { scripts } = JSON.parse(read('package.json'));
const commands = await allCommands();

async function expectToParse(args: string[], where: string): Promise<void> {
  expect.soft((await faultOf(args))?.message, `${where}: society-node ${args.join(' ')}`).toBeUndefined();
}

test('every command has an example in its help, which parses and is of that command', async () => {
  for (const command of commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = (help.split(/^Examples?:$/m)[1] ?? '').split('\n').flatMap(callsIn);
    const name = pathOf(command);
    expect.soft(examples, `the examples of "${name}"`).not.toEqual([]);
    for (const args of examples)
      await expect.soft(parse(args), args.join(' ')).resolves.toMatch(new RegExp(`^${name}`));
  }
});

test('each line of a shell sample parses, names a script, or is listed as not run', async () => {
  const lines = SAMPLES.filter(({ lang, file }) => lang === 'sh' && !file).flatMap(({ page, place, text }) =>
    linesOf(text).map((line) => ({ page, place, line })),
  );
  for (const { page, place, line } of lines) {
    const calls = callsIn(line);
    for (const args of calls) await expectToParse(args, place);
    const named = [...line.matchAll(/\bnpm (?:run (\S+)|(start|test)\b)/g)].map(([, one, other]) => one ?? other);
    for (const script of named) expect.soft(Object.keys(scripts), place).toContain(script);
    const isInJourney = page === JOURNEYS && line.startsWith('node ');
    const isKnown = calls.length + named.length > 0 || isInJourney || NOT_RUN.some(([start]) => start.test(line));
    expect.soft(isKnown, `${place}: nothing checks "${line}". Check it, or list it in NOT_RUN.`).toBe(true);
  }
  expect(NOT_RUN.filter(([start]) => !lines.some(({ line }) => start.test(line)))).toEqual([]);
});

test('a command that the text names exists, though it may be given no arguments there', async () => {
  for (const { path, spans } of PAGES) {
    for (const args of spans.filter((span) => span.startsWith('society-node ')).flatMap(callsIn)) {
      if ((await faultOf(args))?.code !== 'commander.missingArgument') await expectToParse(args, path);
    }
  }
});

test('the manual names every flag, and its reference names no other', () => {
  const flagsIn = (text: string) => text.replace(/--\[no-\]/g, '--').match(/--[a-z][a-z0-9-]*[a-z]/g) ?? [];
  const real = new Set(commands.flatMap(({ options }) => options.map(({ long }) => long)));
  const told = new Set(PAGES.flatMap(({ path }) => flagsIn(read(path))));
  expect([...real].filter((flag = '') => !told.has(flag) && !told.has(flag.replace('--no-', '--')))).toEqual([]);
  expect(flagsIn(read('docs/cli.md')).filter((flag) => !real.has(flag) && flag !== '--help')).toEqual([]);
});

test('the services in examples/deploy run commands that parse', async () => {
  const services = readdirSync(join(ROOT, 'examples/deploy')).filter((name) => /\.(service|plist)$/.test(name));
  expect(services).toHaveLength(4);
  for (const name of services) {
    const text = read(`examples/deploy/${name}`);
    const [, unit, list] = /^ExecStart=(.*)|<array>([\s\S]*?)<\/array>/m.exec(text) ?? [];
    const [args = []] = callsIn(unit ?? list?.replace(/<\/?string>/g, '') ?? '');
    expect(await parse(args)).toBe(name.includes('relay') ? 'relay' : 'start');
  }
});

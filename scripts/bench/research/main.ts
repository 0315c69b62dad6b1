/** `npm run bench:research -- FOLDER`: how well research finds and weighs the evidence for SciFact's claims. */
import { createHash } from 'node:crypto';
import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { wholeNumber } from '../../../src/cli/flags.js';
import { tell } from '../../../src/cli/terminal/streams.js';
import { SocietyError } from '../../../src/errors.js';
import { makePrivateFolder, userCache } from '../../../src/files/user-cache.js';
import { LOCAL_MODELS } from '../../../src/research/meaning/catalogue.js';
import { findModel } from '../../../src/research/meaning/store.js';
import { runMain, USER_CWD } from '../../support/script.js';
import { times } from '../numbers.js';
import { type Figures, figuresOf, type Run } from './figures.js';
import { type Claims, runBaseline, runProduct } from './runs.js';
import { type Abstract, readClaims, readCorpus, SPLITS, writeDocuments } from './scifact.js';
import { figuresTable, type Mode, TITLES } from './table.js';

interface Options {
  claimsFile?: string;
  split: keyof typeof SPLITS;
  claims: number;
  mode?: Mode;
  cycles: number;
  documents?: string;
  json?: boolean;
}

const MOST = 100_000;

const command = new Command('npm run bench:research --')
  .description('Searches and researches the claims of SciFact, and prints each figure beside that of plain BM25.')
  .argument('<folder>', 'with corpus.jsonl.gz and claims_train.jsonl')
  .option('--claims-file <file>', 'other claims, in the same format')
  .addOption(new Option('--split <name>', 'which claims').choices(Object.keys(SPLITS)).default('held-out'))
  .option('--claims <n>', 'how many of them get a mission; all are searched', wholeNumber(0, MOST), 150)
  .addOption(new Option('--mode <name>', 'default: both, if the models are pulled').choices(Object.keys(TITLES)))
  .option('--cycles <n>', 'for each mission', wholeNumber(1, MOST), 1)
  .option('--documents <folder>', "where to keep the abstracts as files (default: in the user's cache)")
  .option('--json', "print the figures and each claim's findings as JSON")
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();
const options = command.opts<Options>();
const folder = resolve(USER_CWD, command.args[0] ?? '');

async function claimsOf({ claimsFile, split, claims: most }: Options): Promise<Claims> {
  const file = claimsFile === undefined ? resolve(folder, 'claims_train.jsonl') : resolve(USER_CWD, claimsFile);
  const all = (await readClaims(file)).filter(SPLITS[split]);
  const [first, ...others] = all;
  if (!first) throw new SocietyError('invalid_input', `${file} has no claim in the split "${split}". Try --split all.`);
  const count = Math.min(most, all.length);
  // Spread over the file, which is sorted by wording, so that neighbouring claims are about one paper.
  const researched = times(count, (at) => all[Math.floor((at * all.length) / count)] ?? first);
  return { searched: [first, ...others], researched };
}

async function modesOf({ mode }: Options): Promise<Mode[]> {
  if (mode === 'words') return [mode];
  if ((await Promise.all(LOCAL_MODELS.map(findModel))).every(Boolean)) return mode ? [mode] : ['words', 'models'];
  const problem = 'The local models are not here. `npx society-node models pull` fetches them.';
  if (mode) throw new SocietyError('invalid_input', problem);
  tell(`${problem} Measuring without them only.`);
  return ['words'];
}

async function documentsFor(corpus: readonly Abstract[]): Promise<string> {
  if (options.documents !== undefined) return resolve(USER_CWD, options.documents);
  const hash = createHash('sha256').update(JSON.stringify(corpus)).digest('hex');
  return makePrivateFolder(userCache('bench', hash.slice(0, 16)));
}

await runMain(async (interrupted) => {
  const say = options.json ? tell : console.log;
  const [claims, modes] = [await claimsOf(options), await modesOf(options)];
  const corpus = await readCorpus(resolve(folder, 'corpus.jsonl.gz'));
  const documents = await documentsFor(corpus);
  await writeDocuments(documents, corpus);
  const { searched, researched } = claims;
  say(
    `${corpus.length} abstracts. Split ${options.split}: ${searched.length} searched, ${researched.length} researched.`,
  );
  say(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}. Intervals are of 95%.`);

  const baseline = figuresOf(runBaseline(corpus, claims), corpus);
  const results: Partial<Record<Mode, Figures & Pick<Run, 'answers'>>> = {};
  for (const mode of modes) {
    tell(`${TITLES[mode]}:`);
    const run = await runProduct(
      { documents, hasModels: mode === 'models', cycles: options.cycles },
      claims,
      interrupted,
    );
    const figures = figuresOf(run, corpus);
    results[mode] = { ...figures, answers: run.answers };
    say(`\n${figuresTable(mode, figures, baseline)}`);
  }
  if (options.json) console.log(JSON.stringify({ baseline, ...results }));
});

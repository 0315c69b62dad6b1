/** `npm start [folder] [question]`: what `society-node research QUESTION --files FOLDER` does, with defaults for both. */
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { runMain, USER_CWD } from '../../scripts/support/script.js';
import { runResearch } from '../../src/cli/research/run-research.js';
import { tell } from '../../src/cli/terminal/streams.js';
import { documentLines } from '../../src/cli/terminal/text.js';
import { questionAbout } from './question.js';

const DOCS = fileURLToPath(new URL('../../docs', import.meta.url));
const QUESTION_OF_DOCS = 'What happens when an agent loses its lease?';

const command = new Command('npm start --')
  .description('Three daemons research a question in a folder of documents, and print a report in Markdown.')
  .argument('[folder]', "default: this project's docs")
  .argument('[question]', 'default: one about the words that the folder uses most')
  .option('--dashboard', 'keep the daemons up after the report until Ctrl-C, to look at their dashboard')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();
const [named, asked] = command.args;
const { dashboard } = command.opts<{ dashboard?: boolean }>();

await runMain(async (interrupted) => {
  // The report's links are relative to the working folder.
  process.chdir(USER_CWD);
  const files = resolve(named ?? DOCS);
  const question = asked ?? (named === undefined ? QUESTION_OF_DOCS : await questionAbout(files));
  await runResearch(question, { files, cycles: 2, dashboard }, interrupted, ({ report, hasFailed }) => {
    console.log(documentLines(report.markdown).join('\n'));
    if (hasFailed) process.exitCode = 1;
  });
  if (!dashboard) tell('To look through the mission in a browser: npm start -- --dashboard');
});

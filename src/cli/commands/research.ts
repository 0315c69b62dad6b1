import { type Command, Option } from 'commander';
import { RESEARCH_TEMPLATES } from '../../research/templates.js';
import { addContainmentFlags } from '../containment-flags.js';
import { examples, folder, repeated, shellCommand, wholeNumber } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { addModelFlags } from '../model-flags.js';
import { embedderOption, judgeOption } from '../models/flags.js';
import { withQuestionFlags, withSourceFlags } from '../research/flags.js';
import type { ResearchFlags } from '../research/research-plan.js';
import { documentLines } from '../terminal/text.js';

const MAX_CYCLES = 100;

export function addResearchCommand(program: Command, cli: Invocation): void {
  const templates = RESEARCH_TEMPLATES.map(({ name }) => name);
  const command = program
    .command('research')
    .description('research a question on a mesh of three local daemons, and print a report with checked citations')
    .argument('<question>', 'what to find out');
  withSourceFlags(withQuestionFlags(command, 'the folder of --files, or else every online one'))
    .option('--cycles <n>', 'the most cycles to run', wholeNumber(1, MAX_CYCLES), 2)
    .option('--hypothesis <statement>', 'a hypothesis to weigh the evidence for; repeatable', repeated)
    .addOption(
      new Option('--template <name>', 'the plan of each cycle (default: literature_review)').choices(templates),
    )
    .addOption(embedderOption())
    .addOption(judgeOption())
    .option('--bibtex <file>', 'also write the references to this file')
    .option('--exec <command>', 'a shell command that writes and judges findings, with a prompt on stdin', shellCommand)
    .option('--cwd <dir>', 'where --exec or --tools run', folder)
    .option('--dashboard', 'keep the daemons up after the result until Ctrl-C, to look at their dashboard')
    .addHelpText(
      'after',
      examples(
        'research "How are retries handled?" --files ./docs',
        'research "Does metformin slow ageing?" --source pubmed --since 2022 --bibtex refs.bib > report.md',
        'research "What limits surface codes?" --source arxiv --exec "claude -p"',
      ),
    )
    .action(async (question: string, flags: ResearchFlags) => {
      const { runResearch } = await import('../research/run-research.js');
      await runResearch(question, flags, interruption(), ({ report, hasFailed }) => {
        cli.hasFailed = hasFailed;
        cli.print(report, ({ markdown }) => documentLines(markdown));
      });
    });
  addModelFlags(addContainmentFlags(command));
}

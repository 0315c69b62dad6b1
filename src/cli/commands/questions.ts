import type { Command } from 'commander';
import { commandLine } from '../../api/command-line.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import { examples } from '../flags.js';
import { resolveAmong } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { questionLines } from '../terminal/question-view.js';
import { agentNames } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';
import { oneLine } from '../terminal/text.js';
import { receiptLines } from './step.js';

const FULL_ID = /^question_[0-9a-f]{32}$/;

/** A full ID is passed on unresolved, so that the node can say what became of a question that is no longer open. */
async function idOf(client: SocietyClient, typed: string): Promise<string> {
  const open = await client.listQuestions();
  const ids = open.map(({ id }) => id);
  const id = FULL_ID.test(typed) ? typed : resolveAmong(ids, typed, 'open question', 'questions');
  const approvers = open.find((question) => question.id === id)?.approvers;
  if (!approvers || approvers.includes(client.did)) return id;
  // The node would refuse too, but with no names.
  const names = approvers.map(await agentNames(client)).join(' or ');
  throw new SocietyError(
    'not_authorized',
    `Only an approver of the chain may answer, and this node is not one. Ask ${names}.`,
  );
}

async function list(cli: Invocation, client: SocietyClient): Promise<void> {
  const [questions, nameOf] = await Promise.all([client.listQuestions(), agentNames(client)]);
  const blocks = questions.map((question) => {
    const { approvers } = question;
    const others = approvers.includes(client.did)
      ? []
      : [oneLine(`It waits for ${approvers.map(nameOf).join(' or ')}.`)];
    return [...questionLines(question), ...others];
  });
  cli.print(questions, () => blocks.flatMap((lines, at) => (at === 0 ? lines : ['', ...lines])));
  if (questions.length === 0) tell('No step waits for an answer.');
  else if (!cli.isJson && questions.some(({ approvers }) => approvers.includes(client.did)))
    tell(`To answer one: ${commandLine('answer ID TEXT', cli.home)}`);
}

export function addQuestionCommands(program: Command, cli: Invocation): void {
  program
    .command('questions')
    .description('list the questions that steps wait to have answered')
    .addHelpText('after', examples('questions'))
    .action(() => cli.withDaemon((client) => list(cli, client)));

  program
    .command('answer <id> <text...>')
    .description("answer a step's question; the step then goes on")
    .addHelpText(
      'after',
      examples('answer 7c1e SQLite', 'answer 7c1e "Keep the old API, and add the new one beside it"'),
    )
    .action((typed: string, words: string[]) =>
      cli.withDaemon(async (client) =>
        cli.print(await client.answer(await idOf(client, typed), words.join(' ')), receiptLines('Answered.')),
      ),
    );
}

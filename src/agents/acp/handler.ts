/** An ACP agent as a worker and reviewer. Each attempt has a process of its own. */
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { WorkContext, WorkHandler } from '../../operations/engine.js';
import type { HeldStep } from '../../operations/shapes.js';
import { hashOfParts } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import { readStepAnswer } from '../answer.js';
import type { CommandOptions, ContainedCommand, StepFolders } from '../commands/containment.js';
import { type Exchange, stepHandler } from '../commands/step-handler.js';
import { promptOf } from '../prompt.js';
import { Client, type Task } from './client.js';
import type { Conversation, Conversations } from './conversations.js';
import { ALLOW, isInScope, PERMISSION_CHOICES, questionAbout } from './permissions.js';
import { type Program, presetPartOfTask } from './program.js';
import { failureIn, usageOf } from './report.js';

const CONTINUED =
  'This continues the step that you were working on. Its inputs are as they were, and the feedback or the answer is below.';
const LAST_MESSAGE = 'What you "print" is your last message, after your last use of a tool. Only that is read.';
const STILL_CONFINED = 'Whatever you answer, the sandbox lets it write only to its own folders.';

/** An agent's file tools expand no variables, so the prompt gives the folders' paths. */
function foldersNote(folders: StepFolders | undefined, temporary: string | undefined): string {
  return [
    ...(folders
      ? [`\`$SOCIETY_INPUT_DIR\` is now ${folders.input} and \`$SOCIETY_OUTPUT_DIR\` is ${folders.output}.`]
      : []),
    'Work in your working folder: reaching outside it has to wait for a person to allow it.',
    ...(temporary ? [`Keep temporary files in ${temporary}.`] : []),
  ].join(' ');
}

/** Leaves out what the conversation already holds. */
const followUpOf = (step: HeldStep): string =>
  `${CONTINUED}\n\n${promptOf({ ...step, inputs: [], previous: undefined, so_far: undefined })}`;

export function acpHandler(program: Program, options: CommandOptions, conversations: Conversations): WorkHandler {
  function exchangeOf(context: WorkContext, command: ContainedCommand): Exchange {
    const { signal, cwd = command.cwd } = context;
    const { temporaryFolder } = command;
    let client: Client | undefined;
    let last: Conversation | undefined;

    function taskOf(step: HeldStep, folders: StepFolders | undefined): Task {
      const granted = options.containment?.confinement?.writable ?? [];
      const scope = {
        cwd,
        writable: [cwd, folders?.output ?? [], temporaryFolder ?? [], granted].flat(),
        readable: folders ? [folders.input] : [],
        mayRun: !program.preset?.hasOwnSandbox,
      };
      return {
        cwd,
        folders: folders ? [folders.input, folders.output] : [],
        ...presetPartOfTask(program, { ...options, cwd }),
        sessionId: last?.sessionId,
        signal,
        log: (text) => context.log(text),
        promptOf(isContinued) {
          const isKnown = isContinued && last?.inputs === hashOfParts(step.inputs);
          return `${isKnown ? followUpOf(step) : promptOf(step)}\n${LAST_MESSAGE} ${foldersNote(folders, temporaryFolder)}\n`;
        },
        async permits(call) {
          if (isInScope(call, scope)) return true;
          const isFutile = temporaryFolder !== undefined && ['edit', 'delete', 'move'].includes(call.kind ?? '');
          const question = [questionAbout(call, program.title), ...(isFutile ? [STILL_CONFINED] : [])].join('\n');
          // Nobody can allow what they cannot be shown.
          if (question.length > LIMITS.questionChars) return false;
          return (await context.ask(question, { choices: PERMISSION_CHOICES })) === ALLOW;
        },
      };
    }

    const usageIn = () => (client ? usageOf(client, last?.totalCost) : {});
    return {
      promptOf: (step) => (pipes, folders) => {
        last ??= conversations.take(step, cwd);
        client = new Client(pipes, taskOf(step, folders));
        return client.run();
      },
      answerOf(finished, step) {
        const ended = client as Client;
        const failure = failureIn(ended, finished, program);
        if (failure) throw new Error(failure);
        const { answer, totalCost = ended.isContinued ? last?.totalCost : undefined } = ended.turn;
        if (answer.trim() === '' && !step.edits && finished.outputs.artifacts.length === 0)
          throw new Error(`${program.title} ended its turn with no answer.`);
        const read = readStepAnswer(knownSecrets().mask(answer), step);
        const outcome = typeof read === 'string' ? { memo: read } : read;
        const status = 'status' in outcome ? outcome.status : undefined;
        if (status !== 'failed') {
          const shown = { attempt: step.attempt, inputs: hashOfParts(step.inputs), hasAsked: status === 'needs_input' };
          conversations.keep(step, cwd, { ...shown, sessionId: ended.sessionId as string, totalCost });
        }
        // What a model says that it has used is a guess.
        return { ...outcome, cost: undefined, tokens: undefined, ...usageIn() };
      },
      usageIn,
    };
  }
  return stepHandler(options, exchangeOf);
}

import type { Command } from 'commander';
import { type NodeFlags, nodeOptionsOf } from '../../api/node-flags.js';
import { SocietyError } from '../../errors.js';
import type { NodeStatus, SocietyEvent } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import { MAX_RESEARCH_AGENTS, type ResearchOptions } from '../../research/team-settings.js';
import type { AgentPlan } from '../daemon-agent.js';
import { absolutePath, examples, folder, shellCommand, wholeNumber } from '../flags.js';
import { shortId } from '../ids.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { addModelFlags, type ModelFlags, modelPlanOf } from '../model-flags.js';
import { addNodeFlags } from '../node-flags.js';
import { type SourceFlags, sourceArgs, withSourceFlags } from '../research/flags.js';
import { sourceSettingsOf } from '../research/sources.js';
import { placeOf } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { listed, oneLine, timestamp } from '../terminal/text.js';
import { statusRows } from './node.js';

interface StartFlags extends NodeFlags, ModelFlags, SourceFlags {
  research?: boolean;
  researchAgents?: number;
  reportDir?: string;
  exec?: string;
  cwd?: string;
  concurrency?: number;
  apiPort?: number;
  untilStdinEnds?: boolean;
}

/** `missionLines` holds the last line about each mission, whose events mostly leave its status as it was. */
function logLineOf(
  event: SocietyEvent,
  self: string | undefined,
  missionLines: Map<string, string>,
): string | undefined {
  switch (event.type) {
    case 'peer':
      return `${event.name} (${event.did}) ${event.status}`;
    case 'chain':
      return event.ended_at === undefined
        ? undefined
        : `${shortId(event.chain_id)} ${event.status}: ${oneLine(event.reason ?? event.goal, 300)}`;
    case 'step':
      if (event.assigned_to !== self || event.status === 'claimed') return undefined;
      return `${shortId(event.chain_id)} ${event.step_id} ${event.status}`;
    case 'approval':
      return `${placeOf(event)}: ${shortId(event.id)} to ${event.action} is ${event.status}`;
    case 'mission': {
      const line = `${shortId(event.id)} ${event.status}${event.reason ? `: ${oneLine(event.reason, 300)}` : ''}`;
      const isNews = missionLines.get(event.id) !== line;
      missionLines.set(event.id, line);
      return isNews ? line : undefined;
    }
    case 'leader':
      return `${shortId(event.id)} is now led by ${event.leader === self ? 'this node' : event.leader}`;
    case 'card':
    case 'room':
      return undefined;
    case 'fork':
      return `warning: ${event.message}`;
    case 'notice':
      return event.level === 'info' ? event.message : `${event.level}: ${event.message}`;
  }
}

function stdinEnded(): AbortSignal {
  const ended = new AbortController();
  const abort = (): void => ended.abort();
  process.stdin.on('end', abort).on('error', abort).resume();
  return ended.signal;
}

function agentPlanOf(flags: StartFlags): AgentPlan | undefined {
  const { exec, cwd, concurrency } = flags;
  const model = modelPlanOf(flags);
  const agent = model ? { model } : exec !== undefined && { command: exec };
  if (agent) return { ...agent, cwd, concurrency: concurrency ?? 1 };
  if (cwd === undefined && concurrency === undefined) return undefined;
  throw new SocietyError('invalid_input', '--cwd and --concurrency apply to --exec or --model, and neither was given.');
}

function researchOf(flags: StartFlags): ResearchOptions | undefined {
  const { research, researchAgents: agents } = flags;
  if (research) return { agents, sources: sourceSettingsOf(flags) };
  const stray = agents === undefined ? sourceArgs(flags)[0]?.split('=')[0] : '--research-agents';
  if (stray) throw new SocietyError('invalid_input', `${stray} applies to --research, which was not given.`);
  return undefined;
}

async function start(cli: Invocation, flags: StartFlags): Promise<void> {
  const agent = agentPlanOf(flags);
  const research = researchOf(flags);
  // Not among the sources' settings, where it would make each of them one that missions search by default.
  if (flags.contact !== undefined) process.env.SOCIETY_CONTACT = flags.contact;
  const { home } = cli;
  // It may be an invite, which is a secret that the commands of --exec have no need of.
  delete process.env.SOCIETY_ROOM;

  const stop = AbortSignal.any([interruption(), ...(flags.untilStdinEnds ? [stdinEnded()] : [])]);
  const missionLines = new Map<string, string>();
  let self: NodeStatus | undefined;
  try {
    const { runDaemon } = await import('../daemon.js');
    await runDaemon({
      node: { ...nodeOptionsOf(flags), home },
      apiPort: flags.apiPort,
      agent,
      research,
      reportDir: flags.reportDir,
      stop,
      onReady(status, api, team) {
        self = status;
        const { did, addresses } = status;
        const rows = [...statusRows(status), ...listed('Research', [...team]), ['API', api], ['Home', home]];
        cli.print({ did, addresses, api, research: research && team }, () => table(rows));
        if (!cli.isJson) tell('Ready. Ctrl-C stops it.');
      },
      onEvent(event) {
        const line = logLineOf(event, self?.did ?? '', missionLines);
        if (line) tell(`${timestamp(Date.now())} ${line}`);
      },
    });
  } finally {
    if (flags.untilStdinEnds) process.stdin.destroy();
  }
}

export function addStartCommand(program: Command, cli: Invocation): void {
  const command = program
    .command('start')
    .description('run a node until Ctrl-C, serving the other commands')
    .option('--exec <command>', 'take steps, and run this shell command on each, with a prompt on stdin', shellCommand)
    .option('--cwd <dir>', 'where --exec or --tools run', folder)
    .option('--concurrency <n>', 'how many steps to run at once (default: 1)', wholeNumber(1, LIMITS.concurrency))
    .option('--api-port <port>', "the HTTP API's port on 127.0.0.1 (default: a free one)", wholeNumber(0, 65_535))
    .option('--until-stdin-ends', 'stop when stdin closes, so as never to outlive a parent process')
    .addHelpText(
      'after',
      examples(
        'start --name ada',
        'start --name bob --room INVITE --exec "claude -p" --cwd ~/repo',
        'start --room INVITE --model ollama:llama3.2',
        'start --research --files ~/papers --report-dir ~/reports',
      ),
    )
    .action((flags: StartFlags) => start(cli, flags));
  addNodeFlags(command)
    .optionsGroup('Research options:')
    .option('--research', 'run built-in research agents beside the node; --exec or --model writes for them')
    .option(
      '--research-agents <n>',
      'how many (default: 3); with 0, the sources serve only to check citations',
      wholeNumber(0, MAX_RESEARCH_AGENTS),
    );
  withSourceFlags(command).option(
    '--report-dir <dir>',
    'write the report of each research cycle that ends to a file here',
    absolutePath,
  );
  addModelFlags(command);
}

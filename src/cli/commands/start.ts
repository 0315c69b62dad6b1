import type { Command } from 'commander';
import { withHome } from '../../api/command-line.js';
import { nodeOptionsOf } from '../../api/node-flags.js';
import { toWireError } from '../../api/wire.js';
import { SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { ResearchOptions } from '../../research/team-settings.js';
import { capabilityOfAgent } from '../../rules/swarm/vendors.js';
import { checkContainmentFlags, containmentOf, unsetVariablesWarning } from '../containment-flags.js';
import type { AgentPlan, CommandsPlan } from '../daemon-agent.js';
import { EventEntries } from '../daemon-events.js';
import { createLog, LoggedError } from '../daemon-log.js';
import { examples } from '../flags.js';
import { recordTrust } from '../home-flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { modelPlanOf } from '../model-flags.js';
import { meaningArgs, meaningOptionsOf } from '../models/flags.js';
import { notifyPlanOf } from '../notify/flags.js';
import { remoteAgentOf } from '../remote-agent-flags.js';
import { reposOf } from '../repo-flags.js';
import { sourceArgs } from '../research/flags.js';
import { sourceSettingsOf } from '../research/sources.js';
import { servePlanOf } from '../serve-flags.js';
import { addStartFlags, type StartFlags, startFlagsOf } from '../start-flags.js';
import { table } from '../terminal/table.js';
import { listed } from '../terminal/text.js';
import type { Trigger } from '../triggers/load.js';
import { statusRows } from './node.js';

function stdinEnded(): AbortSignal {
  const ended = new AbortController();
  const abort = (): void => ended.abort();
  process.stdin.on('end', abort).on('error', abort).resume();
  return ended.signal;
}

function agentPlanOf(flags: StartFlags, home: string): AgentPlan | undefined {
  const { exec, acp, agent: [name] = [], cwd, concurrency, secretFiles = [] } = flags;
  checkContainmentFlags(flags);
  const model = modelPlanOf(flags);
  const a2a = remoteAgentOf(flags);
  if (a2a) return { a2a, concurrency: concurrency ?? 1 };
  const choice = name ? { agent: name } : acp !== undefined && { command: acp };
  const program = choice ? { acp: choice } : exec !== undefined && { command: exec };
  const agent = model ? { model } : program && { ...program, containment: containmentOf(flags, home, secretFiles) };
  if (agent) return { ...agent, cwd, concurrency: concurrency ?? 1 };
  if (flags.command?.length || (cwd === undefined && concurrency === undefined)) return undefined;
  throw new SocietyError(
    'invalid_input',
    '--cwd and --concurrency apply to --exec, --model, --agent, --acp, --a2a or --command, and none was given.',
  );
}

function commandsPlanOf(flags: StartFlags, home: string): CommandsPlan | undefined {
  const { command = [], cwd, concurrency = 1, secretFiles = [] } = flags;
  if (command.length === 0) return undefined;
  return { named: Object.fromEntries(command), cwd, concurrency, containment: containmentOf(flags, home, secretFiles) };
}

function researchOf(flags: StartFlags): ResearchOptions | undefined {
  const { research, researchAgents: agents, embedder, judge } = flags;
  if (research) return { agents, sources: sourceSettingsOf(flags), ...meaningOptionsOf(flags) };
  const stray =
    agents === undefined ? [...sourceArgs(flags), ...meaningArgs({ judge })][0]?.split('=')[0] : '--research-agents';
  if (stray) throw new SocietyError('invalid_input', `${stray} applies to --research, which was not given.`);
  // Cards are searched by meaning on any node.
  return embedder === undefined ? undefined : { agents: 0, ...meaningOptionsOf(flags) };
}

async function triggersOf(
  { triggers = [], triggerPort, env }: StartFlags,
  home: string,
): Promise<Trigger[] | undefined> {
  if (triggerPort !== undefined && !triggers.some(({ source }) => source.is === 'webhook'))
    throw new SocietyError('invalid_input', '--trigger-port applies to webhooks, and the config file has none.');
  if (triggers.length === 0) return undefined;
  const { loadTriggers } = await import('../triggers/load.js');
  return loadTriggers(triggers, { home, env });
}

async function serve(cli: Invocation, flags: StartFlags, given: StartFlags): Promise<void> {
  const agent = agentPlanOf(flags, cli.home);
  const commands = commandsPlanOf(flags, cli.home);
  const repos = reposOf(flags);
  const forSetup = flags.setup?.length ? containmentOf(flags, cli.home, flags.secretFiles ?? []) : {};
  const repositories = repos && { repos, containmentAt: () => forSetup };
  const research = researchOf(flags);
  const notify = notifyPlanOf(flags);
  const triggers = await triggersOf(flags, cli.home);
  const served = await servePlanOf(flags);
  // Kept out of the sources' settings, where it would make missions search every source by default.
  if (flags.contact !== undefined) process.env.SOCIETY_CONTACT = flags.contact;
  const { home } = cli;
  if (flags.notifyUrl !== undefined) knownSecrets().add(flags.notifyUrl);
  // Removes the invite and the webhook's URL: they are secrets that the model's tools and their children do not need.
  delete process.env.SOCIETY_ROOM;
  delete process.env.SOCIETY_NOTIFY_URL;

  const stop = AbortSignal.any([interruption(), ...(flags.untilStdinEnds ? [stdinEnded()] : [])]);
  const log = createLog(flags, home);
  const entries = new EventEntries();
  const unset = unsetVariablesWarning(flags);
  if (unset) log(entries.entryOf({ type: 'notice', level: 'warning', message: unset }));
  const capability = flags.agent
    ? [...new Set([...flags.agent.map(capabilityOfAgent), ...(flags.capability ?? [])])]
    : flags.capability;
  try {
    const { runDaemon } = await import('../daemon.js');
    await runDaemon({
      node: { ...nodeOptionsOf({ ...flags, capability }), home },
      apiPort: flags.apiPort,
      agent,
      commands,
      repositories,
      research,
      reportDir: flags.reportDir,
      notify,
      triggers: triggers && { triggers, port: flags.triggerPort, log },
      serve: served,
      stop,
      onReady(status, api, team, a2a) {
        const { did, name, addresses } = status;
        const config = flags.config || undefined;
        entries.self = did;
        recordTrust(home, given.config ? flags.trust : given.trust);
        const rows = [
          ...statusRows(status),
          ...listed('Research', [...team]),
          ['API', api],
          ...listed('A2A', a2a ? [a2a] : []),
          ['Home', home],
          ...listed('Config', config ? [config] : []),
        ];
        cli.print({ did, addresses, api, a2a, research: flags.research ? team : undefined }, () => table(rows));
        const message = cli.isJson ? 'Ready.' : 'Ready. Ctrl-C stops it.';
        log({ level: 'info', event: 'node.ready', message, fields: { did, name, addresses, api, a2a, home, config } });
      },
      onEvent: (event) => log(entries.entryOf(event)),
    });
    log({ level: 'info', event: 'node.stopped', message: 'Stopped.' });
  } finally {
    if (flags.untilStdinEnds) process.stdin.destroy();
  }
}

function failureOf(thrown: unknown, flags: StartFlags, note: string, home: string): SocietyError {
  const { code, message: cause } = toWireError(thrown);
  const message = withHome(code === 'invalid_input' ? cause + note : cause, home);
  if (flags.logFormat !== 'json') return new SocietyError(code, message);
  createLog(flags)({ level: 'error', event: 'node.failed', message, fields: { error: { code, message } } });
  return new LoggedError(code, message);
}

async function start(cli: Invocation, command: Command): Promise<void> {
  const flags = await startFlagsOf(command, cli.home).catch((thrown: unknown) => {
    throw failureOf(thrown, command.opts<StartFlags>(), '', cli.home);
  });
  await serve(cli, flags, command.opts<StartFlags>()).catch((thrown: unknown) => {
    // The message may name a flag that nobody typed.
    throw failureOf(thrown, flags, flags.config ? ` Flags were also read from ${flags.config}.` : '', cli.home);
  });
}

export function addStartCommand(program: Command, cli: Invocation): void {
  const command = program
    .command('start')
    .description('run a node until Ctrl-C, serving the other commands')
    .addHelpText(
      'after',
      examples(
        'start --name ada',
        'start --name bob --room INVITE --agent claude --cwd ~/repo',
        'start --room INVITE --exec ./agent.sh',
        'start --room INVITE --a2a https://agent.example.org',
        'start --room INVITE --command "test=npm test" --cwd ~/repo',
        'start --room-file invite.txt --model ollama:llama3.2',
        'start --research --files ~/papers --report-dir ~/reports',
        'start --config /etc/society-node/config.yaml --log-format json',
      ),
    );
  addStartFlags(command).action(() => start(cli, command));
}

/** What `start` takes, from its flags, the environment and the config file, in that order of precedence. */

import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { withHomeFolder } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import { knownSecrets } from '../node/adapters/known-secrets.js';
import { looksLikeInvite } from '../protocol/invite-text.js';
import { LIMITS } from '../protocol/limits.js';
import { MAX_RESEARCH_AGENTS } from '../research/team-settings.js';
import { acpOption, agentOption, hasProgram, type ProgramFlags } from './acp-flags.js';
import { type CommandFlags, commandOption, hasCommand } from './command-flags.js';
import { addConfigFlags, configFileIn, readConfig } from './config-file.js';
import { addContainmentFlags, CONTAINMENT_GROUP, type ContainmentFlags, writableOption } from './containment-flags.js';
import { LOG_FORMATS, LOG_LEVELS, type LogFlags } from './daemon-log.js';
import { absolutePath, folder, shellCommand, wholeNumber } from './flags.js';
import { addModelFlags, MODEL_GROUP, type ModelFlags } from './model-flags.js';
import { embedderOption, judgeOption, type MeaningFlags } from './models/flags.js';
import { addNodeFlags, type GivenNodeFlags, roomSourceOf, roomsOf } from './node-flags.js';
import { addNotifyFlags, type NotifyFlags } from './notify/flags.js';
import { addRemoteAgentFlags, type RemoteAgentFlags } from './remote-agent-flags.js';
import { addRepoFlags, type RepoFlags } from './repo-flags.js';
import { type SourceFlags, withSourceFlags } from './research/flags.js';
import { addServeFlags, type ServeFlags } from './serve-flags.js';
import type { TriggerConfig } from './triggers/config.js';

export interface StartFlags
  extends GivenNodeFlags,
    ContainmentFlags,
    CommandFlags,
    ProgramFlags,
    RemoteAgentFlags,
    RepoFlags,
    ModelFlags,
    MeaningFlags,
    SourceFlags,
    ServeFlags,
    LogFlags,
    NotifyFlags {
  cwd?: string;
  concurrency?: number;
  research?: boolean;
  researchAgents?: number;
  reportDir?: string;
  apiPort?: number;
  triggerPort?: number;
  /** Only the config file has these. */
  triggers?: TriggerConfig[];
  untilStdinEnds?: boolean;
  config?: string | false;
  /** The files among these settings that a command must not read, if there are any. */
  secretFiles?: string[];
}

const RESEARCH_GROUP = 'Research options:';
const AGENT_KEYS = ['agent', 'acp', 'exec', 'model', 'a2a'] as const;

export function addStartFlags(command: Command): Command {
  addRemoteAgentFlags(command.addOption(agentOption('one')).addOption(acpOption()))
    .option('--exec <command>', 'take steps, and run this shell command on each, with a prompt on stdin', shellCommand)
    .addOption(commandOption())
    .option('--cwd <dir>', 'where the agent, --command or --tools run', folder)
    .option('--concurrency <n>', 'how many steps to run at once (default: 1)', wholeNumber(1, LIMITS.concurrency))
    .option(
      '--api-port <port>',
      "the HTTP API's port on 127.0.0.1; 0 is any free one (default: the last one, if it is free)",
      wholeNumber(0, 65_535),
    )
    .option(
      '--trigger-port <port>',
      "a port on 127.0.0.1 that serves only the config's webhooks",
      wholeNumber(0, 65_535),
    )
    .addOption(new Option('--log-format <format>', 'of the log on stderr (default: text)').choices(LOG_FORMATS))
    .addOption(new Option('--log-level <level>', 'the least that is logged (default: info)').choices(LOG_LEVELS))
    .option('--until-stdin-ends', 'stop when stdin closes, so as never to outlive a parent process')
    .addOption(embedderOption())
    .option('--report-dir <dir>', 'write the report of each research cycle that ends to a file here', absolutePath);
  addServeFlags(addNotifyFlags(addNodeFlags(addRepoFlags(command))))
    .optionsGroup(RESEARCH_GROUP)
    .option('--research', 'run built-in research agents beside the node; --exec or --model writes for them')
    .option(
      '--research-agents <n>',
      'how many (default: 3); with 0, the sources serve only to check citations',
      wholeNumber(0, MAX_RESEARCH_AGENTS),
    )
    .addOption(judgeOption());
  // These come after the config flags, since --no-sandbox does more than overrule the file.
  return addContainmentFlags(addConfigFlags(addModelFlags(withSourceFlags(command)))).addOption(writableOption());
}

/** The file's keys that a flag of another name overrides, and the keys that would have no effect without those. */
function displacedKeys(command: Command, given: StartFlags, file: StartFlags): string[] {
  const group = (heading: string): string[] =>
    command.options.filter((option) => option.helpGroupHeading === heading).map((option) => option.attributeName());
  const hasNoTools = given.a2a !== undefined || (given.tools ?? file.tools) === undefined;
  const forExec = hasCommand({ ...file, ...given })
    ? []
    : [...group(CONTAINMENT_GROUP), ...(hasNoTools ? ['cwd'] : [])];
  return [
    ...(given.room || given.roomFile ? ['room', 'roomFile'] : []),
    ...(hasProgram(given) ? [...AGENT_KEYS, ...group(MODEL_GROUP)] : []),
    ...(given.model === undefined ? [] : [...AGENT_KEYS, ...forExec]),
    ...(given.a2a === undefined ? [] : [...AGENT_KEYS, ...forExec, ...group(MODEL_GROUP)]),
    ...(hasProgram(given) || given.model !== undefined ? ['a2aFiles'] : []),
    ...((given.exec ?? given.acp) === undefined || hasCommand({ ...file, ...given }) ? [] : ['writable']),
    ...(given.sandbox === false ? ['hide', 'writable'] : []),
    ...(given.research === false ? group(RESEARCH_GROUP) : []),
    ...(process.env.SOCIETY_CONTACT ? ['contact'] : []),
  ];
}

/** A file's settings count even if flags overrule them, since the file holds them all the same. */
function secretFilesOf(given: StartFlags, file: StartFlags, config: string | false | undefined): string[] {
  const holdsSecret =
    file.notifyUrl !== undefined || file.room?.some(looksLikeInvite) || knownSecrets().occurIn(JSON.stringify(file));
  const invites = [...(given.roomFile ?? []), ...(file.roomFile ?? [])].filter((path) => path !== '-');
  const webhookSecrets = (file.triggers ?? []).flatMap(({ source }) =>
    source.is === 'webhook' && 'file' in source.secret ? source.secret.file : [],
  );
  return [
    ...(config && holdsSecret ? [config] : []),
    ...invites.map((path) => resolve(withHomeFolder(path))),
    ...webhookSecrets,
  ];
}

/** Call it once `command` has parsed its arguments. In the result, `config` is the file that was read, if any was. */
export async function startFlagsOf(command: Command, home: string): Promise<StartFlags> {
  const given = command.opts<StartFlags>();
  const config = given.config ?? configFileIn(home);
  const file: StartFlags = config ? await readConfig(command, config) : {};
  const [one, another] = AGENT_KEYS.filter((key) => file[key] !== undefined);
  if (another)
    throw new SocietyError('invalid_input', `${config}: "${one}" and "${another}" cannot both be set. Remove one.`);
  const displaced = displacedKeys(command, given, file);
  const kept = Object.entries(file).filter(([key]) => !displaced.includes(key));
  const flags: StartFlags = { ...Object.fromEntries(kept), ...given, config };

  const source = given.room ? roomSourceOf(command) : `${config}: room`;
  const room = await roomsOf(flags, source, flags.untilStdinEnds ? '--until-stdin-ends' : undefined);
  const secretFiles = !hasProgram(flags) && !hasCommand(flags) ? [] : secretFilesOf(given, file, config);
  return { ...flags, room, roomFile: undefined, ...(secretFiles.length > 0 && { secretFiles }) };
}

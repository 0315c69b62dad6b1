/** The flags that describe a mission. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { didSchema } from '../../identity/did.js';
import { POLICIES } from '../../rules/mission/records.js';
import { addBudgetFlags } from '../budget-flags.js';
import { commaSeparated, repeated, wholeNumber } from '../flags.js';
import { type ParamFlags, paramOption } from '../plan/params.js';
import { type QuestionFlags, withQuestionFlags } from '../research/flags.js';

export interface WindowFlags {
  days?: string;
  hours?: string;
  timeZone?: string;
  startAt?: string;
  endAt?: string;
}

export interface MissionFlags extends WindowFlags, QuestionFlags, ParamFlags {
  research?: boolean;
  dualReview?: boolean;
  extractCitations?: boolean;
  scanContradictions?: boolean;
  file?: string;
  name?: string;
  room?: string;
  policy?: string;
  gate?: string[];
  /** False with `--no-gates`. */
  gates: boolean;
  approver?: string[];
  team?: string[];
  deputy?: string[];
  cadence?: string;
  cron?: string;
  template?: string;
  workspace?: string;
  steps?: string;
  allowSelfReview?: boolean;
  maxCycles?: number;
  maxSteps?: number;
  maxCost?: number;
  maxTokens?: number;
  hypothesis?: string[];
  from?: string;
}

export interface UpdateFlags extends MissionFlags {
  goal?: string;
  clear?: string[];
}

/** Agents choose their own names, so authority is given only by DID. */
function dids(value: string, earlier: string[] = []): string[] {
  const all = commaSeparated(value, earlier);
  if (all.every((one) => didSchema.safeParse(one).success)) return all;
  throw new InvalidArgumentError('Give a DID, which "society-node id" prints there and "society-node peers" here.');
}

export function withWindowFlags(command: Command): Command {
  return command
    .option('--days <days>', 'the days on which it works, such as mon-fri or sat,sun')
    .option('--hours <span>', 'the hours in which it works, such as 08:00-18:00, or 22:00-06:00 overnight')
    .option('--time-zone <zone>', "such as Europe/Lisbon (default: this machine's)")
    .option('--start-at <date>', 'no work before this, such as 2030-03-01 or "2030-03-01 09:00"')
    .option('--end-at <date>', 'the mission ends at this time');
}

/** The terms that an update can change too. Only a new mission has defaults. */
function withTermFlags(command: Command, hasDefaults: boolean): Command {
  const count = wholeNumber(1, Number.MAX_SAFE_INTEGER);
  const or = (value: string): string => (hasDefaults ? ` (default: ${value})` : '');
  command
    .option('--file <file>', 'a mission in JSON or YAML, or - for stdin; flags override its fields')
    .addOption(new Option('--policy <policy>', `how much needs approval${or('semiautonomous')}`).choices(POLICIES))
    .option('--gate <action>', `an action that needs approval; repeatable${or('as the policy says')}`, commaSeparated)
    .addOption(new Option('--no-gates', 'let every action run without approval').conflicts('gate'))
    .option('--approver <did>', `who may approve and steer; repeatable${or('this node')}`, dids)
    .option('--team <did>', `an agent that may take its steps; repeatable${or('any')}`, dids)
    .option('--cadence <time>', `how often a cycle starts, such as 6h or 90s, or "manual"${or('1h')}`)
    .addOption(new Option('--cron <line>', 'start cycles by a cron line, such as "0 9 * * 1-5"').conflicts('cadence'))
    .option('--template <name>', `the built-in plan of each cycle${or('mission_cycle')}`)
    .option('--workspace <name>', "the daemon's repository to work in, from the commit that its HEAD has now")
    .addOption(new Option('--steps <file>', "each cycle's steps, from a plan file").conflicts('template'))
    .addOption(paramOption())
    .option('--max-cycles <n>', 'end after this many cycles', count);
  return addBudgetFlags(command);
}

export function withMissionFlags(command: Command): Command {
  withTermFlags(command, true)
    .option('--name <name>', 'a name to use in place of its ID')
    .option('--room <room>', "where to run it (default: the daemon's default room)")
    .option('--deputy <did>', 'an agent that may be elected leader; give two or more', dids)
    .option('--allow-self-review', 'let an agent review its own work')
    .option('--hypothesis <statement>', 'a hypothesis to start with; repeatable', repeated)
    .option('--from <checkpoint>', 'carry on from a checkpoint: a file, or MISSION[:CYCLE]');
  return withWindowFlags(command);
}

const CLEARABLE = ['max-cycles', 'max-steps', 'max-cost', 'max-tokens', 'team', 'gates'];

function clearable(value: string, earlier: string[] = []): string[] {
  const all = commaSeparated(value, earlier);
  if (all.every((one) => CLEARABLE.includes(one))) return all;
  throw new InvalidArgumentError(`Give one of ${CLEARABLE.join(', ')}.`);
}

export function withUpdateFlags(command: Command): Command {
  return withTermFlags(command, false)
    .option('--goal <text>', 'a new goal')
    .option('--hypothesis <statement>', 'a hypothesis to add; repeatable', repeated)
    .option('--time-zone <zone>', "of the cron line, such as Europe/Lisbon (default: this machine's)")
    .option('--clear <term>', `put one back to its default: ${CLEARABLE.join(', ')}; repeatable`, clearable);
}

export function withResearchFlags(command: Command): Command {
  command
    .optionsGroup('Research options (any of them makes it a research mission):')
    .option('--research', 'with the default policy and the template literature_review');
  return withQuestionFlags(command, 'those that the daemon is set up for')
    .option('--dual-review', 'a finding needs two approvals (the default)')
    .option('--no-dual-review', 'one will do')
    .option('--extract-citations', 'look up citations and check quotations (the default)')
    .option('--no-extract-citations', 'take them unchecked')
    .option('--scan-contradictions', 'set each new finding against the nearest cards (the default)')
    .option('--no-scan-contradictions', 'leave that step out');
}

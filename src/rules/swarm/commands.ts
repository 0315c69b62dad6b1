/** Named commands and repositories travel as capabilities, so that claims, beats and the checker need no field for them. */

import { LIMITS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import { capabilityOfRepo, REPO_PREFIX } from '../../protocol/workspace.js';
import { nameSchema, type PlanStep } from '../chain/plan.js';

const PREFIX = 'run:';

/** Marks a node that has named commands and no agent. It is given only the steps that have `run`. */
export const RUN_ONLY = 'run-only';

const MAX_NAME_CHARS = LIMITS.nameChars - PREFIX.length;

export const commandNameSchema = nameSchema.max(MAX_NAME_CHARS, `is over the limit of ${MAX_NAME_CHARS} characters`);

export const capabilityOfCommand = (name: string): string => PREFIX + name;

export const isCommandCapability = (capability: string): boolean =>
  capability === RUN_ONLY || capability.startsWith(PREFIX) || capability.startsWith(REPO_PREFIX);

export function lacksCommand({ run }: PlanStep, capabilities: readonly string[]): boolean {
  return run !== undefined && !capabilities.includes(capabilityOfCommand(run));
}

/** The name comes from a plan, so one that a shell would interpret is not offered for pasting. */
export const commandFlagFor = (name: string): string => `--command ${/^\w[\w.:-]*$/.test(name) ? name : 'NAME'}=CMD`;

export const repoFlagFor = (repo: string): string => `--repo ${repo}=PATH`;

export function lacksRepo(repo: string | undefined, capabilities: readonly string[]): repo is string {
  return repo !== undefined && !capabilities.includes(capabilityOfRepo(repo));
}

/** What an agent's workers can do, going by its beat. */
export function workerCapabilitiesOf({ capabilities, isRunOnly }: Pick<Beat, 'capabilities' | 'isRunOnly'>): string[] {
  return isRunOnly ? [...capabilities, RUN_ONLY] : capabilities;
}

/** What summoning a chain and creating a mission have in common. */

import { messageOf, SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import type { Warning } from '../../../operations/shapes.js';
import { checkPlan } from '../../../rules/chain/check-plan.js';
import type { ChainHeader } from '../../../rules/chain/records.js';
import type { Template } from '../../../rules/chain/templates.js';
import type { Usage } from '../../../rules/mission/reflection.js';
import type { Texts } from '../../../rules/tables.js';
import { type ChosenPlan, choosePlan, GENERAL_TEMPLATES } from '../../../rules/templates.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import type { JsonObject } from '../../../values/json.js';
import { bindParams, type Params } from '../../../values/params.js';
import { valueText } from '../../../values/text.js';
import type { PlanRequest } from '../../ports/planner.js';
import type { Room } from '../../room.js';
import type { Service } from '../service.js';

export interface Plan extends ChosenPlan {
  /** The steps as they are stored. */
  readonly text: string;
}

type Arguments = Pick<ChainHeader, 'params' | 'args'>;

export const templatesOf = ({ missionKind }: Service): Template[] => [
  ...GENERAL_TEMPLATES,
  ...(missionKind?.templates ?? []),
];

export function storedPlan({ steps, template }: ChosenPlan): Plan {
  const text = JSON.stringify(steps);
  requireWithinLimit('The plan', Buffer.byteLength(text));
  return { steps, text, template };
}

/** The checked plan that a caller means. Nothing has been stored if it throws. */
export function planFrom(
  node: Service,
  given: Partial<ChosenPlan> & { params?: Params },
  defaultTemplate: string,
): Plan {
  const { steps, template } = choosePlan(given, defaultTemplate, templatesOf(node));
  return storedPlan({ steps: checkPlan(steps, given.params), template });
}

/** Checks the values of a plan's parameters at once. The function that it returns stores both, as a header has them. */
export function argumentsFor(params: Params | undefined, args: JsonObject = {}): (texts: Texts) => Arguments {
  const bound = bindParams(params ?? {}, args);
  if ('fault' in bound) throw new SocietyError('invalid_input', bound.fault);
  if (!params) return () => ({});
  const [schemas, values] = [valueText('params', params), valueText('args', bound.values)];
  return (texts) => ({ params: texts.putText(schemas), args: texts.putText(values) });
}

/** What the node's planner makes of a goal that came with no steps or template, if it has one that plans. */
export async function planned(
  { planner, closing, self, repositories }: Service,
  room: Room,
  given: { steps?: unknown; template?: string; team?: readonly Did[]; workspace?: unknown },
  request: Omit<PlanRequest, 'agents'>,
  signal: AbortSignal | undefined,
): Promise<(Plan & { usage: Usage }) | undefined> {
  if (!planner || given.steps || given.template !== undefined) return undefined;
  const stop = AbortSignal.any(signal ? [closing, signal] : [closing]);
  // So that a worker which was started just now is among the agents.
  await room.submit('flush');
  const agents = room.presence.swarmOf(self.did, given.team).members;
  const hasRepository = given.workspace !== undefined || repositories?.names.length === 1;
  const answer = await planner
    .plan({ ...request, agents, ...(hasRepository && { hasRepository }) }, stop)
    .catch((cause: unknown) => {
      // A planner runs models and commands, whose failures are no bug of the node's.
      if (cause instanceof SocietyError) throw cause;
      throw new SocietyError('unavailable', `The goal could not be planned: ${messageOf(cause)}`, { cause });
    })
    .finally(() => {
      closing.throwIfAborted();
      if (signal?.aborted) throw new SocietyError('aborted', 'The call was aborted while its goal was being planned.');
    });
  return (
    answer && { ...storedPlan({ steps: checkPlan(answer.steps) }), usage: { cost: answer.cost, tokens: answer.tokens } }
  );
}

/** The room for new work, with a warning if it is an open one that was joined just now. */
export async function roomFor(node: Service, named: string | undefined): Promise<{ room: Room; warnings: Warning[] }> {
  const joinedBefore = node.rooms.all;
  const room = await node.rooms.forNewWork(named);
  if (joinedBefore.includes(room)) return { room, warnings: room.shutOut ? [room.shutOut] : [] };
  // A plan and its warnings depend on who is present.
  await node.localAgents?.follow();
  if (room.key.origin) return { room, warnings: [] };
  const message = `Joined the open room "${room.key.name}". Anyone who can connect and knows its name is a member.`;
  return {
    room,
    warnings: [
      { code: 'joined_open_room', message, remedy: 'Create a private room for work that is not for everyone.' },
    ],
  };
}

/** Said when a bare goal falls back on a template, whether the node has no planner or one that does steps only. */
export function unplannedWarning(template: string): Warning {
  const message = `The goal came with no steps or template, and nothing here planned it, so it runs as ${template}.`;
  return {
    code: 'no_plan',
    message,
    remedy: 'Give steps or a template, or start the node with a model or a command that plans.',
  };
}

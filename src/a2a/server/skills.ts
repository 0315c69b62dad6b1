/** The plans that callers may start, and what a caller's message makes of one. */
import { parse } from 'node:path';
import type { Message } from '@a2a-js/sdk';
import { ContentTypeNotSupportedError, RequestMalformedError } from '@a2a-js/sdk/errors';
import { SocietyError } from '../../errors.js';
import { isFields } from '../../input/data.js';
import type { Plan } from '../../input/plan.js';
import { readPlanFile } from '../../input/plan-file.js';
import { GENERAL_TEMPLATES, templateNamed } from '../../rules/templates.js';
import type { JsonObject } from '../../values/json.js';
import type { Params } from '../../values/params.js';
import { show } from '../../values/words.js';
import { dataOf, fileNameOf, filesOf, textOf } from '../parts.js';
import type { SentFile } from './task-store.js';

/** One agent does the job. It has no action, and runs no named command. */
const DEFAULT_TEMPLATE = 'simple_task';
const GOAL_OF_FILES = 'Do what the files that came with this task ask.';

export interface Skill {
  readonly id: string;
  readonly description: string;
  readonly plan: Plan;
}

function templateSkill(name: string): Skill {
  const { description } = templateNamed(name, GENERAL_TEMPLATES);
  return { id: name, description, plan: { goal: GOAL_OF_FILES, template: name } };
}

async function planSkill(path: string): Promise<Skill> {
  const plan = await readPlanFile(path);
  if (plan.template !== undefined) templateNamed(plan.template, GENERAL_TEMPLATES);
  return { id: parse(path).name, description: plan.goal, plan };
}

/** The first is for a message that names none. */
export async function loadSkills(plans: readonly string[], templates: readonly string[]): Promise<Skill[]> {
  const skills = [...(await Promise.all(plans.map(planSkill))), ...templates.map(templateSkill)];
  const repeated = skills.find(({ id }, at) => skills.findIndex((other) => other.id === id) < at);
  if (repeated) {
    const message = `Two skills would be called "${repeated.id}". List it once, or rename one of the plan files.`;
    throw new SocietyError('invalid_input', message);
  }
  return skills.length > 0 ? skills : [templateSkill(DEFAULT_TEMPLATE)];
}

export function skillNamed(skills: readonly Skill[], name: unknown): Skill {
  const skill = name === undefined ? skills[0] : skills.find(({ id }) => id === name);
  if (skill) return skill;
  const known = skills.map(({ id }) => id).join(', ');
  throw new RequestMalformedError(`metadata.skill: this agent has no such skill. Use one of ${known}.`);
}

/** The parameters that a caller may set. Those in the plan's own `args` are the operator's choice. */
export function openParamsOf({ plan: { params = {}, args = {} } }: Skill): Params {
  return Object.fromEntries(Object.entries(params).filter(([name]) => !Object.hasOwn(args, name)));
}

function argsFrom(data: readonly unknown[], skill: Skill): JsonObject {
  const open = openParamsOf(skill);
  const given = data.flatMap((value) => {
    if (isFields(value)) return Object.entries(value);
    throw new RequestMalformedError('A data part must be an object, with a field for each parameter.');
  });
  const [unknown] = given.find(([name]) => !Object.hasOwn(open, name)) ?? [];
  if (unknown === undefined) return { ...(Object.fromEntries(given) as JsonObject), ...skill.plan.args };
  const known = Object.keys(open).join(', ') || 'none';
  throw new RequestMalformedError(`${show(unknown)} is not a parameter of ${skill.id}. It has ${known}.`);
}

function filesIn({ parts }: Message, data: readonly unknown[]): SentFile[] {
  const ofData = data.map((value) => ({
    name: 'data.json',
    mediaType: 'application/json',
    bytes: Buffer.from(JSON.stringify(value)),
  }));
  const taken = new Set<string>();
  return [...filesOf(parts), ...ofData].map(({ name, mediaType, bytes }) => {
    if (!bytes) throw new ContentTypeNotSupportedError('This agent fetches no URL. Send the bytes in a "raw" part.');
    return { name: fileNameOf(name, taken), mediaType, base64: Buffer.from(bytes).toString('base64') };
  });
}

/** A plan that has no parameters gets the message's data as a file, so that nothing which was sent is lost. */
export function orderOf(message: Message, skill: Skill): { plan: Plan; files: SentFile[] } {
  const [text, data] = [textOf(message.parts).trim(), dataOf(message.parts)];
  const hasParams = Object.keys(skill.plan.params ?? {}).length > 0;
  const files = filesIn(message, hasParams ? [] : data);
  if (text === '' && data.length === 0 && files.length === 0)
    throw new RequestMalformedError('The message is empty. Say in a text part what is to be done.');
  return {
    plan: { ...skill.plan, goal: text || skill.plan.goal, args: argsFrom(hasParams ? data : [], skill) },
    files,
  };
}

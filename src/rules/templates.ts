import { SocietyError } from '../errors.js';
import { type PlanStep, planStepsSchema } from './chain/plan.js';
import { TEAM_FEATURE } from './chain/team-template.js';
import { TEMPLATES, type Template } from './chain/templates.js';
import { MISSION_TEMPLATES } from './mission/templates.js';

/** Each can be summoned once or be a mission's cycle. A kind of mission may bring more templates of its own. */
export const GENERAL_TEMPLATES: readonly Template[] = [...TEMPLATES, TEAM_FEATURE, ...MISSION_TEMPLATES];

export interface ChosenPlan {
  readonly steps: PlanStep[];
  readonly template?: string;
}

export function templateNamed(name: string, templates: readonly Template[]): Template {
  const template = templates.find((candidate) => candidate.name === name);
  if (template) return template;
  const names = templates.map((candidate) => candidate.name).join(', ');
  throw new SocietyError('invalid_input', `template: "${name}" is unknown; use one of ${names}.`);
}

/** The caller's own steps, or those of the template that it names, or of the default one. They are not yet checked. */
export function choosePlan(
  { steps, template }: Partial<ChosenPlan>,
  defaultTemplate: string,
  templates: readonly Template[],
): ChosenPlan {
  if (steps && template !== undefined) throw new SocietyError('invalid_input', 'Give steps or a template, not both.');
  if (steps) return { steps };
  const { name, steps: written } = templateNamed(template ?? defaultTemplate, templates);
  return { steps: planStepsSchema.parse(written), template: name };
}

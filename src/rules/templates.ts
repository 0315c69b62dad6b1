import { SocietyError } from '../errors.js';
import { TEMPLATES, type Template } from './chain/templates.js';
import { MISSION_TEMPLATES } from './mission/templates.js';
import { RESEARCH_TEMPLATES } from './research/templates.js';

/** Any can be a mission's cycle, and all but those for research can be summoned once. */
export const ALL_TEMPLATES: readonly Template[] = [...TEMPLATES, ...MISSION_TEMPLATES, ...RESEARCH_TEMPLATES];

export function templateNamed(name: string): Template {
  const template = ALL_TEMPLATES.find((candidate) => candidate.name === name);
  if (template) return template;
  const names = ALL_TEMPLATES.map((candidate) => candidate.name).join(', ');
  throw new SocietyError('invalid_input', `template: "${name}" is unknown; use one of ${names}.`);
}

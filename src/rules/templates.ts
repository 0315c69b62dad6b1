import { TEMPLATES, type Template } from './chain/templates.js';
import { MISSION_TEMPLATES } from './mission/templates.js';
import { RESEARCH_TEMPLATES } from './research/templates.js';

/** Any can be a mission's cycle, and all but those for research can be summoned once. */
export const ALL_TEMPLATES: readonly Template[] = [...TEMPLATES, ...MISSION_TEMPLATES, ...RESEARCH_TEMPLATES];

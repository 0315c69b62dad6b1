import { TEMPLATES, type Template } from './chain/templates.js';
import { MISSION_TEMPLATES } from './mission/templates.js';

/** Any of them can be summoned once, or run as a mission's cycle. */
export const ALL_TEMPLATES: readonly Template[] = [...TEMPLATES, ...MISSION_TEMPLATES];

/** Which names of time zones are taken, and what to suggest in place of the others. */
import { z } from 'zod';
import { nearNames } from '../../near-names.js';

/** What people mean by each abbreviation, the likeliest first. */
const MEANINGS: [abbreviations: string, ...zones: string[]][] = [
  ['BST', 'Europe/London', 'Asia/Dhaka'],
  ['IST', 'Asia/Kolkata', 'Europe/Dublin', 'Asia/Jerusalem'],
  ['WET WEST', 'Europe/Lisbon'],
  ['CET CEST MET MEZ MESZ', 'Europe/Paris', 'Europe/Berlin'],
  ['EET EEST', 'Europe/Athens', 'Africa/Cairo'],
  ['MSK', 'Europe/Moscow'],
  ['NST NDT', 'America/St_Johns'],
  ['AST ADT', 'America/Halifax', 'Asia/Riyadh'],
  ['ET EST EDT EASTERN', 'America/New_York'],
  ['CST', 'America/Chicago', 'Asia/Shanghai'],
  ['CT CDT CENTRAL', 'America/Chicago'],
  ['MT MST MDT MOUNTAIN', 'America/Denver', 'America/Phoenix'],
  ['PT PST PDT PACIFIC', 'America/Los_Angeles'],
  ['AKST AKDT', 'America/Anchorage'],
  ['HST', 'Pacific/Honolulu'],
  ['BRT', 'America/Sao_Paulo'],
  ['ART', 'America/Argentina/Buenos_Aires'],
  ['ECT', 'America/Guayaquil'],
  ['WAT', 'Africa/Lagos'],
  ['SAST', 'Africa/Johannesburg'],
  ['GST', 'Asia/Dubai'],
  ['PKT', 'Asia/Karachi'],
  ['SGT', 'Asia/Singapore'],
  ['SST', 'Pacific/Pago_Pago', 'Asia/Singapore'],
  ['HKT', 'Asia/Hong_Kong'],
  ['KST', 'Asia/Seoul'],
  ['AWST', 'Australia/Perth'],
  ['ACT ACST ACDT', 'Australia/Adelaide', 'Australia/Darwin'],
  ['AET AEST AEDT', 'Australia/Sydney', 'Australia/Brisbane'],
  ['NZST NZDT', 'Pacific/Auckland'],
];

/** `Intl` reads `BST` as Dhaka and `EST` as Panama. UTC and GMT are the only such names with one meaning everywhere. */
const isAmbiguous = (name: string): boolean => /^(?!GMT|UCT)[a-z]{2}T$|^SystemV\//i.test(name);

/** Names only: Node releases disagree about bare offsets, and every member must be able to read a stored zone. */
function resolved(name: string): string | undefined {
  if (!/^[a-z][\w/+-]*$/i.test(name)) return undefined;
  try {
    return new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Temporal throws on most of the abbreviations that `Intl` takes, and one may be stored or come from a peer. */
export function fullName(zone: string): string {
  return (isAmbiguous(zone) && resolved(zone)) || zone;
}

function likelyZones(name: string): string[] {
  const [, ...meant] = MEANINGS.find(([short]) => short.split(' ').includes(name.toUpperCase())) ?? [''];
  if (meant.length > 0) return meant;
  const cityOf = (zone: string): string => zone.slice(zone.lastIndexOf('/') + 1).replaceAll(' ', '_');
  const zones = Intl.supportedValuesOf('timeZone');
  const known = resolved(name);
  if (known) return zones.filter((zone) => zone === known);
  const [city] = nearNames(cityOf(name), zones.map(cityOf));
  return zones.filter((zone) => cityOf(zone) === city);
}

function refusal(given: unknown, fault: string): string {
  const name = String(given).slice(0, 80);
  const likely = likelyZones(name).join(' or ');
  return `${JSON.stringify(name)} ${fault}; use ${likely || 'a zone such as Europe/Paris'}`;
}

/** Any zone that may be stored, abbreviations included. */
export const zoneSchema = z
  .string()
  .refine(resolved, { error: ({ input }) => refusal(input, 'is unknown'), abort: true })
  .describe("An IANA time zone such as Europe/London, and no abbreviation. Default: the caller's.");

/** A further check on a zone that a caller gives. */
export function refuseAmbiguousZone(given: object, context: z.RefinementCtx): void {
  if (!('timeZone' in given) || !isAmbiguous(String(given.timeZone))) return;
  context.addIssue({ code: 'custom', path: ['timeZone'], message: refusal(given.timeZone, 'is ambiguous') });
}

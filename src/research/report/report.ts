/** A mission's report, from calls that any member can make. */
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import { bibtexOf } from './bibtex.js';
import { collect } from './collect.js';
import type { ReportData } from './data.js';
import { addLinks, type LinkOptions, withPassageLinks } from './links.js';
import { markdownOf } from './markdown.js';

export type { ReportData };

export interface MissionReport {
  markdown: string;
  bibtex: string;
  data: ReportData;
}

export interface ReportOptions extends LinkOptions {
  /** The mission as it stood after this cycle. Default: as it stands, with what a cycle cut short had accepted. */
  cycle?: number;
  /** In the Markdown, each citation links to `#passage-` and its `key`, for a page that shows the passages itself. */
  passageLinks?: boolean;
}

const MOST_READINGS = 3;

const learntBy = ({ knowledgeCards, hypotheses }: MissionInfo): string => JSON.stringify([knowledgeCards, hypotheses]);

/** A result that is accepted between two calls would set the findings at odds with the figures, so it reads again. */
async function steadyData(client: SocietyClient, id: string, cycle: number | undefined): Promise<ReportData> {
  let mission = await client.getMission(id);
  for (let reading = 1; ; reading++) {
    const data = await collect(client, mission, cycle);
    if (mission.endedAt !== undefined || reading === MOST_READINGS) return data;
    const before = learntBy(mission);
    mission = await client.getMission(id);
    if (learntBy(mission) === before) return data;
  }
}

export async function missionReport(
  client: SocietyClient,
  id: string,
  { cycle, passageLinks, ...links }: ReportOptions = {},
): Promise<MissionReport> {
  const data = await steadyData(client, id, cycle);
  await addLinks(data, links);
  const markdown = markdownOf(passageLinks ? withPassageLinks(data) : data);
  return { markdown, bibtex: bibtexOf(data.references), data };
}

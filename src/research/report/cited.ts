/** Finds the citations in a report. The dashboard uses this too, so it imports only types. */
import type { ReportCitation, ReportData } from './data.js';

/** With `passageLinks`, a citation's link in the Markdown is this and its `key`. */
export const PASSAGE_LINK = '#passage-';

export const citationsIn = ({ findings, hypotheses }: ReportData): ReportCitation[] => [
  ...findings.flatMap(({ citations }) => citations),
  ...hypotheses.flatMap(({ evidence }) => evidence.flatMap(({ citation }) => citation ?? [])),
];

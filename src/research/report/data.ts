/** A report as plain JSON, from which its Markdown and BibTeX are both written. */
import type { MissionInfo } from '../../operations/missions.js';
import type { Step } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import type { CheckedCitation, Withdrawal } from '../../rules/knowledge/citations.js';
import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import type { Ranking, SearchLog } from '../agent/artifacts.js';
import type { Place } from '../sources/place.js';

export interface ReportAgent {
  did: string;
  name?: string;
}

export interface Reference
  extends Pick<CheckedCitation, 'id' | 'status' | 'title' | 'authors' | 'year' | 'doi' | 'url'> {
  number: number;
  /** Its key in the BibTeX. */
  key: string;
  isPruned?: ReportCitation['isPruned'];
  /** A paper's address, or a relative URL of a file. */
  link?: string;
}

export interface ReportCitation {
  /** The same for every citation of these words from this work, in any cycle. */
  key: string;
  /** The work and the place in it, such as "notes.md, line 12". */
  label: string;
  reference: number;
  /** Of the record that is cited. */
  id: string;
  status: CheckedCitation['status'];
  /** The leader checked it, but this node no longer has the cycle that holds the outcome. `status` is then `unchecked`. */
  isPruned?: true;
  quote?: string;
  place?: Place;
  /** A paper's address, or a relative URL of the place in a file. */
  link?: string;
  /** The `cid` of the artifact that holds the records as that cycle read them, for `citedPassage`. */
  records?: string;
  withdrawn?: Withdrawal;
}

export interface CitedPassage {
  /** Of the work. Empty if it has none. */
  title: string;
  /** As a citation's, but with the place where the passage stood when it was read. */
  label: string;
  /** The text in order. It is the work's opening, with nothing quoted, if the text does not hold the quotation. */
  parts: { text: string; isQuoted: boolean }[];
}

export interface ReportFinding {
  /** Its rank, from 1. */
  number: number;
  card_id: string;
  type: string;
  content: string;
  /** Left out for a finding of an earlier mission, which this one began from. */
  cycle?: number;
  isNew: boolean;
  isExtractive: boolean;
  /** The heading under which a quoted passage stands, until its cycle is pruned. */
  section?: string;
  /** As they stand now, also in the report of an earlier cycle. */
  votes: Card['votes'];
  contested: boolean;
  /** Why its source no longer bears it out. */
  withdrawn?: Withdrawal;
  /** Set in the report of an earlier cycle, for a finding that stood then and no longer does. */
  withdrawnSince?: Withdrawal;
  author: ReportAgent;
  citations: ReportCitation[];
}

export interface ReportAnswer {
  /** `none` means that the sources were read through and hold no answer. It is `unknown` while there are `gaps`. */
  kind: 'found' | 'none' | 'unknown';
  /** The number of the finding that answers. */
  finding?: number;
  /** What has not been read, each as a sentence. */
  gaps: string[];
}

export interface ReportEvidence {
  stance: 'for' | 'against';
  text: string;
  /** An earlier release inferred the stance from the words that the text shares with the hypothesis. */
  isByWording: boolean;
  /** False if it was withdrawn, or if another report of the same study counts in its place. */
  isCounted: boolean;
  withdrawn?: Withdrawal;
  /** How sure its judge was, from 0 to 1. */
  strength?: number;
  /** The model that judged it, or else the agent that reported it. */
  by?: string;
  reference?: number;
  citation?: ReportCitation;
}

export interface ReportHypothesis extends Omit<Hypothesis, 'evidence'> {
  /** `mixed` is evidence that does not settle on the side of 0.5 where the confidence is. */
  verdict: 'supported' | 'contradicted' | 'mixed' | 'none';
  /** Where it stood a cycle earlier, if it has moved. */
  before?: Pick<Hypothesis, 'status' | 'confidence'>;
  /** What counts comes first, and the strongest of that. */
  evidence: ReportEvidence[];
}

export interface ReportJudging {
  /** Whoever judged a passage or reported evidence. */
  judges: string[];
  /** Set if a step of the latest cycle that had something to judge could not. With no `problem`, it had no judge. */
  unjudged?: { problem?: string };
}

/** `cards` is the mission's own count, which the findings and the next two numbers add up to. */
export interface ReportFigures extends Pick<MissionInfo, 'spent' | 'maxCycles'> {
  cycles: number;
  cards: number;
  /** By their authors. They are not among the findings. */
  retractedCards: number;
  /** Not in this node's pool. It is negative if an earlier mission went on after the checkpoint that this one began from. */
  absentCards: number;
}

export interface ReportContradiction {
  /** `stated` is a link that an agent made outside a scan. */
  verdict: 'possible' | 'judged' | 'stated';
  reason?: string;
  by: ReportAgent;
  /** A card from outside the mission has no number. */
  sides: { card_id: string; finding?: number; content: string }[];
}

export interface ReportReview {
  cycle: number;
  step_id: string;
  author?: ReportAgent;
  findings: number;
  /** Attempts that a reviewer or the leader's check turned down. */
  sentBack: number;
  verdicts: { step_id: string; reviewer?: ReportAgent; decision: string; feedback: string }[];
}

export interface ReportStep extends Pick<Step, 'step_id' | 'status'> {
  agent?: ReportAgent;
  /** Only for a step that no other builds on. */
  memo?: string;
  problem?: string;
}

export interface ReportData {
  mission: Pick<MissionInfo, 'id' | 'name' | 'goal' | 'status' | 'reason' | 'template' | 'researchPolicy'>;
  /** Left out until a cycle has started. */
  cycle?: MissionInfo['cycles'][number];
  /** Only for a research mission. */
  answer?: ReportAnswer;
  /** There are findings, and each is a quoted passage that no model wrote. */
  isExtractive: boolean;
  /** Best first in a research mission, and otherwise oldest first. Withdrawn ones come last. */
  findings: ReportFinding[];
  rankedBy?: Ranking['by'];
  hypotheses: ReportHypothesis[];
  judging: ReportJudging;
  contradictions: ReportContradiction[];
  /** The files that the latest search could not read, and how many more there were than it lists. */
  unread: SearchLog['skipped'];
  moreUnread?: number;
  figures: ReportFigures;
  reviews: ReportReview[];
  steps: ReportStep[];
  frontier: string[];
  /** Of the reported cycle. */
  search?: SearchLog;
  references: Reference[];
}

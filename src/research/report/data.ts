/** A report as plain JSON, from which its Markdown and BibTeX are both written. */
import type { MissionInfo } from '../../operations/missions.js';
import type { Step } from '../../operations/shapes.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import type { SearchLog } from '../agent/artifacts.js';

export interface ReportAgent {
  did: string;
  name?: string;
}

export interface Reference extends Omit<CheckedCitation, 'card'> {
  number: number;
  /** Its key in the BibTeX. */
  key: string;
}

export interface ReportFinding {
  number: number;
  card_id: string;
  type: string;
  content: string;
  /** Left out for a finding of an earlier mission, which this one began from. */
  cycle?: number;
  isNew: boolean;
  isExtractive: boolean;
  /** The heading under which a quoted passage stands. */
  section?: string;
  contested: boolean;
  author: ReportAgent;
  citations: { reference: number; status: CheckedCitation['status']; quote?: string }[];
}

export interface ReportHypothesis extends Omit<Hypothesis, 'evidence'> {
  /** Where it stood a cycle earlier, if it has moved. */
  before?: Pick<Hypothesis, 'status' | 'confidence'>;
  evidence: { stance: 'for' | 'against'; text: string; isByWording: boolean; reference?: number }[];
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
  /** There are findings, and each is a quoted passage that no model wrote. */
  isExtractive: boolean;
  findings: ReportFinding[];
  hypotheses: ReportHypothesis[];
  contradictions: ReportContradiction[];
  reviews: ReportReview[];
  steps: ReportStep[];
  frontier: string[];
  search?: SearchLog;
  references: Reference[];
}

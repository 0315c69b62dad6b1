import { z } from 'zod';
import { transcriptSchema } from '../protocol/output.js';
import { signedSchema } from '../protocol/signed.js';
import { RECORDS, type RecordOf, UNTOUCHED } from './records.js';
import { TabledDoc } from './tables.js';

export class ChainDoc extends TabledDoc {
  readonly header = this.table('header', RECORDS.header);
  readonly terms = this.table('terms', z.looseObject({}));
  readonly progress = this.table('progress', RECORDS.progress);
  readonly standingClaims = this.table('standing_claims', signedSchema);
  /** The first release's standing claims, each made by an act in this chain. */
  readonly claims = this.table('claims', RECORDS.claims);
  readonly steps = this.table('steps', RECORDS.steps);
  readonly attempts = this.table('attempts', RECORDS.attempts);
  readonly results = this.table('results', RECORDS.results);
  readonly transcripts = this.table('transcripts', transcriptSchema);
  readonly approvals = this.table('approvals', RECORDS.approvals);
  readonly questions = this.table('questions', RECORDS.questions);
  readonly decisions = this.table('decisions', RECORDS.decisions);
  readonly requests = this.table('requests', RECORDS.requests);
  readonly usage = this.table('usage', RECORDS.usage);
  readonly supersededUsage = this.table('superseded_usage', RECORDS.superseded_usage);
  readonly signals = this.table('signals', RECORDS.signals);

  step(id: string): RecordOf<'steps'> {
    return this.steps.get(id) ?? UNTOUCHED;
  }

  stepBefore(id: string): RecordOf<'steps'> {
    return this.steps.before(id) ?? UNTOUCHED;
  }

  /** The IDs of the steps that the latest commit brought to this status. */
  stepsNewly(status: 'completed' | 'skipped'): string[] {
    const changes = [...this.steps.changes];
    return changes.flatMap(([id, { before, after }]) =>
      after.status === status && before?.status !== status ? id : [],
    );
  }
}

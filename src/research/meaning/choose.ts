/** Which embedder and judge a node uses. */
import type { LanguageModel } from 'ai';
import type { ModelSettings } from '../../agents/models/settings.js';
import { chooseEmbedder, forOption, required } from './choose-embedder.js';
import type { Meaning } from './meaning.js';
import { type EmbedderChoice, isJudge, type JudgeChoice } from './settings.js';

export interface NodeModel {
  readonly model: LanguageModel;
  readonly settings?: ModelSettings;
}

const findLocal: Meaning['judge'] = async () => (await import('./entailment.js')).findLocalJudge();

/** The node's model comes before the local judge: it was named for this node, and reads the same passages anyway. */
async function chooseJudge(given: JudgeChoice | undefined, own: NodeModel | undefined): Promise<Meaning['judge']> {
  const choice = given ?? own?.model;
  if (choice === undefined) return findLocal;
  if (choice === 'local') return required('judge', findLocal);
  if (choice === false || isJudge(choice)) return async () => choice || undefined;
  const { modelJudge } = await import('./model-judge.js');
  // One model's prices and limits say nothing of another's.
  const judge = forOption('judge', () => modelJudge(choice, choice === own?.model ? own.settings : undefined));
  return async () => judge;
}

/** Rejects if a name is wrong, a key is missing, or a local model was asked for and is not there. Loads no model. */
export async function chooseMeaning(
  { embedder, judge }: { embedder?: EmbedderChoice; judge?: JudgeChoice },
  own?: NodeModel,
): Promise<Meaning> {
  const meaning = {
    embedder: chooseEmbedder(embedder),
    judge: await chooseJudge(judge, own),
    isJudgingOff: judge === false,
  };
  if (embedder === 'local') await meaning.embedder();
  if (judge === 'local') await meaning.judge();
  return meaning;
}

/** The local judge: an entailment model, which is asked only about passages that are close to the claim in meaning. */
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { type Embedder, similarity } from '../../search/embedder.js';
import { ENTAILMENT_MODEL } from './catalogue.js';
import { debertaGraph, TOKEN_TABLE, WIDTH } from './deberta.js';
import { type Judge, type Judgement, pairByPair } from './judge.js';
import { findLocalEmbedder } from './local-embedder.js';
import { type RuntimeModel, runModel } from './runtime.js';
import { tensorsIn } from './safetensors.js';
import { findModel } from './store.js';
import { couldConflict, couldSupport } from './subjects.js';

const MAX_TOKENS = 256;
/**
 * What each stance needs: the passage's similarity to the claim, and the model's probability. The model was trained to
 * call a text on another subject a contradiction, so that stance needs more of both. It also calls most support neutral,
 * when the claim says a little more than the passage, so there it is enough that contradiction is far less likely.
 */
const NEEDED = {
  for: { similarity: 0.5, probability: 0.1 },
  against: { similarity: 0.55, probability: 0.9 },
} as const;
/** How many times as likely as its opposite a stance must be. */
const LEAST_ODDS = 10;
type Side = keyof typeof NEEDED;
const UNRELATED: Judgement = { stance: 'neither', strength: 1 };

/** Gives the logits of entailment, neutrality and contradiction. */
export function entailmentModel(folder: string): RuntimeModel {
  return {
    id: ENTAILMENT_MODEL.repository,
    async load() {
      const path = join(folder, 'model.safetensors');
      const file = await open(path);
      try {
        const tensors = await tensorsIn(file);
        return {
          graph: await debertaGraph(tensors, MAX_TOKENS),
          tokenRows: { path, offset: tensors.offsetOf(TOKEN_TABLE), width: WIDTH },
          tokenizer: join(folder, 'tokenizer.json'),
          tokenizerConfig: join(folder, 'tokenizer_config.json'),
          maxTokens: MAX_TOKENS,
        };
      } finally {
        await file.close();
      }
    },
  };
}

function judgementOf(logits: Float32Array, possible: readonly Side[]): Judgement {
  const [entails = 0, neutral = 0, contradicts = 0] = Array.from(logits, Math.exp);
  const shareOf = (odds: number): number => Math.round((1000 * odds) / (entails + neutral + contradicts)) / 1000;
  const strengths = { for: shareOf(entails), against: shareOf(contradicts), neither: shareOf(neutral) };
  const odds = { for: entails / contradicts, against: contradicts / entails };
  const stance =
    possible.find((side) => strengths[side] >= NEEDED[side].probability && odds[side] >= LEAST_ODDS) ?? 'neither';
  return { stance, strength: strengths[stance] };
}

function localJudge(folder: string, embedder: Embedder): Judge {
  const model = entailmentModel(folder);
  return pairByPair(ENTAILMENT_MODEL.repository.replace(/.*\//, ''), async (pair, signal) => {
    const { passage, claim, context } = pair;
    const sides = (['for', 'against'] as const).filter((side) => (side === 'for' ? couldSupport : couldConflict)(pair));
    // A scan looks only for conflicts.
    if (context === undefined && !sides.includes('against')) return UNRELATED;
    const [a, b] = await embedder.embed([passage, claim], signal);
    const possible = sides.filter((side) => a && b && similarity(a, b) >= NEEDED[side].similarity);
    if (possible.length === 0) return UNRELATED;
    const [logits] = await runModel(model, [{ text: passage, pair: claim }], signal);
    return logits && judgementOf(logits, possible);
  });
}

let last: { folder: string; judge: Judge } | undefined;

/** Undefined until the models have been pulled. It uses the local embedder always, since its thresholds are that model's. */
export async function findLocalJudge(): Promise<Judge | undefined> {
  const [folder, embedder] = await Promise.all([findModel(ENTAILMENT_MODEL), findLocalEmbedder()]);
  if (!folder || !embedder) return undefined;
  if (last?.folder !== folder) last = { folder, judge: localJudge(folder, embedder) };
  return last.judge;
}

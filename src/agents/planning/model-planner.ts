import type { LanguageModel } from 'ai';
import type { Planner } from '../../node/planner.js';
import { parseInput } from '../../operations/parse.js';
import { Meter } from '../models/meter.js';
import { resolveModel } from '../models/resolve.js';
import { type ModelSettings, modelSettingsSchema } from '../models/settings.js';
import { plannerOf } from './planner.js';

/** Throws at once if the model or its key is wrong. */
export function modelPlanner(given: string | LanguageModel, options: ModelSettings = {}): Planner {
  const model = resolveModel(given);
  const settings = parseInput(modelSettingsSchema, options);
  return plannerOf(() => {
    const meter = new Meter(settings.prices);
    return {
      maxPromptChars: settings.maxInputChars,
      get usage() {
        return meter.usage;
      },
      async answer({ prompt }, signal) {
        const { ask } = await import('../models/ask.js');
        return ask({ model, settings, messages: [{ role: 'user', content: prompt }], meter, signal });
      },
    };
  });
}

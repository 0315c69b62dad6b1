import type { LanguageModel } from 'ai';
import { SocietyError } from '../../errors.js';
import type { Planner } from '../../node/ports/planner.js';
import { parseInput } from '../../operations/parse.js';
import { Meter } from '../models/meter.js';
import { resolveModel } from '../models/resolve.js';
import type { ResponseFormat } from '../models/response-format.js';
import { type ModelSettings, modelSettingsSchema } from '../models/settings.js';
import { PLAN_TRIES, type PlannerBackend, plannerOf } from './planner.js';
import { sequenceAsPlan, sequenceFormats, sequencePrompt } from './sequence.js';

/** Throws at once if the model or its key is wrong. */
export function modelPlanner(given: string | LanguageModel, options: ModelSettings = {}): Planner {
  const model = resolveModel(given);
  const settings = parseInput(modelSettingsSchema, options);
  const backendOn = (meter: Meter): PlannerBackend => ({
    maxPromptChars: settings.maxInputChars,
    get usage() {
      return meter.usage;
    },
    async answer({ kind, request, prompt, feedback, hasMissedForm }, signal) {
      const { ask } = await import('../models/ask.js');
      const put = (content: string, formats?: ResponseFormat[]) =>
        ask({ model, settings, messages: [{ role: 'user', content }], formats, meter, signal });
      const isLastTry = feedback.length === PLAN_TRIES - 1;
      if (kind !== 'plan' || !isLastTry || !hasMissedForm) return put(prompt);
      const reply = await put(sequencePrompt(request, settings.maxInputChars), sequenceFormats(request));
      return { ...reply, text: sequenceAsPlan(reply.text) };
    },
  });
  return {
    ...plannerOf(() => backendOn(new Meter(settings.prices))),
    async plan(request, signal) {
      const meter = new Meter(settings.prices);
      try {
        return await plannerOf(() => backendOn(meter)).plan(request, signal);
      } catch (error) {
        const { tokens, cost } = meter.usage;
        if (!(error instanceof SocietyError) || !tokens) throw error;
        // The usage goes in the message, because no chain or mission exists yet to record it in.
        const used = `${tokens} tokens${cost === undefined ? '' : `, $${cost.toFixed(4)}`}`;
        throw new SocietyError(error.code, `${error.message} (Planning used ${used}.)`);
      }
    },
  };
}

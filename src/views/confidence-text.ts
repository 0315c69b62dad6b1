/** A confidence in words, the same in the terminal, the dashboard and a report. */

const STEPS = 1_000;

/** To the three places that evidence is weighed to. Only 0 and 1 themselves show as certain. */
function inSteps(confidence: number): number {
  if (confidence === 0 || confidence === 1) return confidence * STEPS;
  return Math.min(STEPS - 1, Math.max(1, Math.round(confidence * STEPS)));
}

/** To two places. As with a confidence, only 0 and 1 themselves show as such. */
export const reputationText = (score: number): string =>
  (score === 0 || score === 1 ? score : Math.min(0.99, Math.max(0.01, score))).toFixed(2);

export const confidenceText = (confidence: number): string => String(inSteps(confidence) / STEPS);
export const confidencePercent = (confidence: number): string => `${(inSteps(confidence) * 100) / STEPS}%`;

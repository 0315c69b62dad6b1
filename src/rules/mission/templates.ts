/** The built-in plans for a mission's cycles. */
import { checking, step, type Template } from '../chain/templates.js';

export const MISSION_TEMPLATES: readonly Template[] = [
  {
    name: 'mission_cycle',
    description: 'One cycle of a mission: choose what to pursue, pursue it, check it, take stock and publish.',
    steps: [
      {
        ...step(
          'task',
          'explore',
          [],
          'Read the last checkpoint and the cards, if there are any. Choose the few questions whose answers would bring the',
          'goal closest, leaving out what is already known, and say how to go about each.',
          'If the next cycle needs other steps than this one has, propose its plan.',
        ),
        role: 'explorer',
      },
      step(
        'task',
        'investigate',
        ['explore'],
        'Pursue the chosen questions. Report what you found, the evidence for it, and what you tried that led nowhere.',
      ),
      checking(
        'investigate',
        step(
          'verification',
          'verify',
          ['investigate'],
          'Check each finding for yourself. Say which hold, which do not, and which could not be checked.',
          'Report this step as failed only if the investigation must be redone, and then say what it is to put right.',
        ),
      ),
      step(
        'synthesis',
        'take_stock',
        ['investigate', 'verify'],
        'Sum up what this cycle has established. Report each finding that held as a card, the evidence for and against each',
        'hypothesis, the frontier for the next cycle, and whether the goal is now met.',
      ),
      {
        ...step(
          'merge',
          'publish',
          ['take_stock'],
          "Write the cycle's update for the mission's readers: what is new, and what comes next.",
        ),
        action: 'publish',
      },
    ],
  },
];

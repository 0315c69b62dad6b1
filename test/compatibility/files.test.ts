/** The files that any release saved or exported open, whole, in this one. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Mission } from '../../src/index.js';
import { verifyExport } from '../../src/verify/export.js';
import { RELEASES } from './releases.js';

describe.each(RELEASES)('what $version wrote', ({ folder }) => {
  test('its saved Mission is resumed, and the finished step is not run again', async () => {
    const mission = await Mission.resume(join(folder, 'saved-mission.json'), {
      executor: ({ step_id }, { session }) => `${step_id} ${session.combs} combs`,
    });
    expect(mission.stepSummary()).toEqual({ uncap: 'done', spin: 'failed', bottle: 'pending' });
    expect(mission.auditLog[0].event).toBe('mission_start');

    expect((await mission.run()).status).toBe('succeeded');
    expect(mission.steps.map(({ result }) => result.memo)).toEqual(['Uncapped.', 'spin 8 combs', 'bottle 8 combs']);
  });

  test.each(['chain-export.json', 'mission-export.json'])('its %s verifies', (name) => {
    expect(verifyExport(readFileSync(join(folder, name), 'utf8'))).toEqual({ ok: true, problems: [] });
  });
});

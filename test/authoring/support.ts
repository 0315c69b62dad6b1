import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from '../support/daemon.js';

export const folder = tempFolder();

export function saved(name: string, content: string | Buffer): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export const DEPLOY = `goal: Deploy it
params:
  target: { type: string }
steps:
  - { step_id: push, description: Push it., action: deploy }
`;

export const TRIAGE = `goal: Fix the worst bugs
params:                                  # each a JSON Schema, required unless it has a default
  repo: { type: string }
  limit: { type: integer, default: 20 }
steps:
  - step_id: list
    description: List the repository's open bugs.
    output: { type: array, items: { type: object, required: [id, severity] } }
  - step_id: fix
    depends_on: [list]
    for_each: steps.list.output.filter(bug, bug.severity == 'high')
    max_parallel: 4
    steps:
      - { step_id: patch, description: Fix this bug. }
      - { step_id: tests, kind: review, run: test, depends_on: [patch] }
  - step_id: page
    depends_on: [list]
    when: size(steps.list.output) > params.limit
    description: Tell whoever is on call.
  - { step_id: ci, depends_on: [fix], wait_for: ci_passed, timeout_ms: 2h }
  - { step_id: soak, depends_on: [ci], sleep: 30m }
  - { step_id: ship, depends_on: [soak], uses: ./deploy.yaml, with: { target: params.repo } }
`;

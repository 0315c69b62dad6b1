/** Runs once, before any file: the real command pulls the real models. */
import { execFileSync } from 'node:child_process';

export function setup(): void {
  execFileSync(process.execPath, ['bin/society-node.js', 'models', 'pull'], {
    env: { ...process.env, XDG_CACHE_HOME: process.env.SOCIETY_TEST_CACHE },
    stdio: 'inherit',
  });
}

#!/usr/bin/env node
import { existsSync } from 'node:fs';

const CLI = new URL('../dist/bundle/cli.js', import.meta.url);

// A checkout or a git install is built by `prepare`, which npm can be told not to run.
if (existsSync(CLI)) {
  const { main } = await import(CLI);
  process.exitCode = await main(process.argv.slice(2));
} else {
  console.error(`error: society-node has not been built. In a checkout, run: npm ci && npm run build
If it came from git, let npm run its prepare script, or install a tarball made by npm pack.`);
  process.exitCode = 1;
}

/** `npm install -g GIT_URL` runs the build without installing the tools for it, and would say only `tsc: not found`. */
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/typescript')) {
  console.error(`society-node cannot be built, because npm has not installed its dev dependencies.
In a checkout, run: npm ci --include=dev
To install it globally from git, pack it first: npm install -g "./$(npm pack --silent GIT_URL)"`);
  process.exitCode = 1;
}

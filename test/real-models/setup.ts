/** Each file has an empty cache of its own. This gives it the pulled models, and no indexes of earlier runs. */
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { userCache } from '../../src/files/user-cache.js';

mkdirSync(userCache(), { recursive: true });
symlinkSync(join(process.env.SOCIETY_TEST_CACHE as string, 'society-node', 'models'), userCache('models'));

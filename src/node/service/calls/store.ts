import { checkRecords } from '../../../state/store-check.js';
import type { Calls } from '../service.js';

export const storeCalls = {
  async checkStore({ store }) {
    await store.checkFiles();
    return { records: await checkRecords(store).catch((error: unknown) => store.rethrow(error)) };
  },
} satisfies Partial<Calls>;

/** A mission, from a file, from flags or from an MCP client. */
import { OPERATIONS } from '../operations/table.js';
import { conform } from './conform.js';
import type { Fields } from './data.js';
import { researchPolicyOf } from './research-policy.js';
import { cadenceOf, windowOf } from './schedule.js';

const SHORT_FORMS = { cadence: cadenceOf, window: windowOf, researchPolicy: researchPolicyOf };

/** The input of `createMission`, with short forms such as `cadence: 6h` written out. It is yet to be validated. */
export function missionFields(written: Fields): Fields {
  const { $schema, ...own } = written;
  const fields = conform(OPERATIONS.createMission.input, own) as Fields;
  for (const [name, expand] of Object.entries(SHORT_FORMS)) {
    if (name in fields) fields[name] = expand(fields[name]);
  }
  return fields;
}

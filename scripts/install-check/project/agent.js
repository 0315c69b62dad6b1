/** Sends the first draft back and approves the second, so the chain ends only if feedback and inputs both arrive. */
import { readFileSync } from 'node:fs';

const { kind, inputs, feedback } = JSON.parse(readFileSync(process.env.SOCIETY_STEP_FILE, 'utf8'));

if (kind !== 'review') console.log(feedback.length > 0 ? 'Second draft' : 'First draft');
else if (inputs[0].memo === 'Second draft') console.log('{"decision": "approve"}');
else console.log('{"decision": "request_revision", "feedback": "Once more."}');

import type { Calls } from '../service.js';
import { abandonCalls } from './abandon.js';
import { approvalCalls } from './approvals.js';
import { chainCalls } from './chains.js';
import { diagnosisCalls } from './diagnosis.js';
import { inboxCalls } from './inbox.js';
import { knowledgeCalls } from './knowledge.js';
import { leadershipCalls } from './leadership.js';
import { memberCalls } from './members.js';
import { missionCalls } from './missions.js';
import { outputCalls } from './output.js';
import { pruningCalls } from './pruning.js';
import { questionCalls } from './questions.js';
import { recoveryCalls } from './recovery.js';
import { rerunCalls } from './rerun.js';
import { roomCalls } from './rooms.js';
import { steeringCalls } from './steering.js';
import { stepCalls } from './steps.js';
import { storeCalls } from './store.js';
import { summonCalls } from './summon.js';
import { swarmCalls } from './swarm.js';
import { trustCalls } from './trust.js';
import { upkeepCalls } from './upkeep.js';
import { warningCalls } from './warnings.js';
import { workspaceCalls } from './workspaces.js';

export const CALLS: Calls = {
  ...abandonCalls,
  ...approvalCalls,
  ...summonCalls,
  ...rerunCalls,
  ...chainCalls,
  ...diagnosisCalls,
  ...inboxCalls,
  ...knowledgeCalls,
  ...leadershipCalls,
  ...memberCalls,
  ...missionCalls,
  ...outputCalls,
  ...pruningCalls,
  ...questionCalls,
  ...recoveryCalls,
  ...roomCalls,
  ...steeringCalls,
  ...stepCalls,
  ...storeCalls,
  ...swarmCalls,
  ...trustCalls,
  ...upkeepCalls,
  ...warningCalls,
  ...workspaceCalls,
};

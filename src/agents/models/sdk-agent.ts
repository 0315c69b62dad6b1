/** An AI SDK agent, such as a `ToolLoopAgent`, as a worker and reviewer. It runs its own tools. */
import type { GenerateTextResult, ModelMessage, ToolApprovalResponse, ToolSet } from 'ai';
import type { WorkHandler } from '../../operations/engine.js';
import { failedAttempt } from '../failed-attempt.js';
import { promptOf } from '../prompt.js';
import { flawOf } from './finish.js';
import { outcomeOf } from './outcome.js';
import { DEFAULT_MAX_TURNS } from './settings.js';

/** The part of the AI SDK's `Agent` that is used here. It fits an agent with any tools and output. */
export interface SdkAgent {
  generate(options: { messages: ModelMessage[]; abortSignal: AbortSignal }): PromiseLike<unknown>;
}

export function sdkAgentHandler(agent: SdkAgent): WorkHandler {
  return async (step, { signal, log, requestApproval }) => {
    const messages: ModelMessage[] = [{ role: 'user', content: promptOf(step) }];
    let tokens = 0;
    for (let turn = 0; turn < DEFAULT_MAX_TURNS; turn++) {
      const reply = (await agent.generate({ messages, abortSignal: signal })) as GenerateTextResult<ToolSet, never>;
      tokens += reply.totalUsage.totalTokens ?? 0;
      if (reply.text) log(`${reply.text}\n`);
      // The agent returns early when it calls a tool that is marked `needsApproval`.
      const approvals: ToolApprovalResponse[] = [];
      for (const part of reply.content) {
        if (part.type !== 'tool-approval-request') continue;
        await requestApproval(part.toolCall.toolName, part.toolCall.input);
        approvals.push({ type: 'tool-approval-response', approvalId: part.approvalId, approved: true });
      }
      if (approvals.length > 0) {
        messages.push(...reply.response.messages, { role: 'tool', content: approvals });
        continue;
      }
      if (reply.toolCalls.some(({ providerExecuted }) => !providerExecuted)) break;
      const flaw = flawOf(reply);
      return flaw ? failedAttempt(step, flaw, { tokens }) : { ...outcomeOf(reply.text, step), tokens };
    }
    return failedAttempt(step, 'The agent was still calling tools when it stopped.', { tokens });
  };
}

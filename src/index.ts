/** The public surface. Every name here is kept working in every later release: see `docs/compatibility.md`. */
export { type AcpAgentOptions, acpAgent } from './agents/acp/in-process.js';
export type { CommandSettings } from './agents/commands/in-process.js';
export type {
  MissionHooks,
  MissionOptions,
  MissionStepInput,
  ResumeOptions,
  StallPolicy,
} from './agents/mission/mission.js';
export { Mission } from './agents/mission/mission.js';
export type { Answerer, Approver, Executor, RunOptions, Session, StallAction } from './agents/mission/options.js';
export type { MissionAuditRecord, MissionStatus, MissionStep, MissionStepStatus } from './agents/mission/state.js';
export { type ModelAgentOptions, modelAgent } from './agents/models/agent.js';
export type { ModelSettings } from './agents/models/settings.js';
export type { ModelTool, ModelTools } from './agents/models/tools.js';
export type { NamedCommands } from './agents/named-commands.js';
export type { Repos } from './agents/workspaces/settings.js';
export { type ConnectOptions, connect } from './api/connect.js';
export { type ErrorCode, SocietyError } from './errors.js';
export { readPlanFile } from './input/plan-file.js';
export type { ResearchPolicy, SourceName } from './mission-kinds/research.js';
export type { Artifact, ArtifactInput } from './operations/artifacts.js';
export type { SavedArtifact } from './operations/attach.js';
export type { AuditEntry, Verification } from './operations/audit.js';
export type { SocietyClient } from './operations/client.js';
export type { CallOptions, WorkContext, Worker, WorkHandler, WorkOptions, WorkOutcome } from './operations/engine.js';
export type { EventOf, SocietyEvent } from './operations/events.js';
export type { DecidedApproval, InboxEntry } from './operations/inbox.js';
export type { Member, RemovedMember } from './operations/members.js';
export type { MissionInfo } from './operations/missions.js';
export type {
  CardInput,
  CardQuery,
  ChainSpec,
  MissionSpec,
  MissionWindow,
  Template,
} from './operations/named-types.js';
export type { StepOutput } from './operations/output.js';
export type { PruneReport } from './operations/pruning.js';
export type { Question } from './operations/questions.js';
export type { Diagnosis } from './operations/rooms.js';
export type {
  Approval,
  Chain,
  ChainSummary,
  HeldStep,
  ListedStep,
  Receipt,
  Step,
  StepInput,
  StepResult,
  Verdict,
  Warning,
} from './operations/shapes.js';
export type { Leadership, NodeStatus, Peer, Room } from './operations/status.js';
export type { AgentReputation, SwarmAgent, SwarmStatus } from './operations/swarm.js';
export { createNode, type NodeOptions } from './research/create-node.js';
export type { CitedPassage } from './research/report/data.js';
export { citedPassage } from './research/report/passage.js';
export { type MissionReport, missionReport, type ReportData, type ReportOptions } from './research/report/report.js';
export { createSource, type SourceOptions, type SourceSettings } from './research/sources/create-source.js';
export type { IndexProgress, LookupOptions, SearchRequest, Source, SourceRecord } from './research/sources/record.js';
export type { ResearchOptions } from './research/team-settings.js';
export type { PlanStepInput } from './rules/chain/plan.js';
export type { Card } from './rules/knowledge/cards.js';
export type { Hypothesis } from './rules/knowledge/hypotheses.js';
export type { Checkpoint } from './rules/mission/checkpoint.js';

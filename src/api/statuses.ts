import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { ErrorCode } from '../errors.js';

export const STATUSES: Record<ErrorCode, ContentfulStatusCode> = {
  invalid_input: 400,
  invalid_plan: 400,
  not_eligible: 403,
  not_holder: 403,
  not_authorized: 403,
  denied: 403,
  not_found: 404,
  invalid_state: 409,
  ambiguous_step: 409,
  step_taken: 409,
  not_ready: 409,
  too_large: 413,
  home_locked: 500,
  damaged_key: 500,
  unsupported_format: 500,
  address_in_use: 500,
  internal: 500,
  no_daemon: 503,
  leader_offline: 503,
  unavailable: 503,
  aborted: 503,
  closed: 503,
  timeout: 504,
  storage_failed: 507,
};

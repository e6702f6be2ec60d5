-- Open deliveries. Finished ones move to `history`, so claiming never slows with age.
CREATE TABLE queue (
    id text PRIMARY KEY,
    lane text NOT NULL,
    priority smallint NOT NULL,
    user_number bigint,
    user_id text,
    address text NOT NULL,
    address_key bigint NOT NULL,
    state text NOT NULL,
    reason text,
    due_at bigint NOT NULL,
    expires_at bigint,
    step smallint,
    attempts integer NOT NULL DEFAULT 0,
    provider text,
    events text NOT NULL DEFAULT '',
    provider_id text,
    version bigint,
    unknown_outcomes integer NOT NULL DEFAULT 0,
    first_tried_at bigint,
    profile text,
    claim bigint,
    canceled text,
    replace_key text
);
CREATE INDEX queue_ready ON queue (lane, due_at, id) WHERE state = 'ready';
CREATE INDEX queue_waiting ON queue (priority, due_at, id) WHERE state = 'waiting';
CREATE INDEX queue_claimed ON queue (claim) WHERE state = 'sending';
CREATE INDEX queue_expiring ON queue (expires_at) WHERE expires_at IS NOT NULL AND state <> 'sending';
CREATE INDEX queue_by_user ON queue (user_number);
CREATE INDEX queue_to_replace ON queue (user_number, replace_key) WHERE replace_key IS NOT NULL;

-- Notifications whose waiting steps need another look. Rows are only appended, so writers never wait.
CREATE TABLE step_checks (
    notification_id text NOT NULL,
    priority smallint NOT NULL
);
CREATE INDEX step_checks_in_order ON step_checks (priority, notification_id);

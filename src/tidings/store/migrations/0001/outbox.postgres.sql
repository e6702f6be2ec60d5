CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    request text NOT NULL,
    enqueued_at bigint NOT NULL,
    -- A row's lane, which a node ranks by its config. Each is '' if it is missing or unknown, so lanes are few.
    template text NOT NULL,
    priority text NOT NULL,
    user_id text,
    -- It changes its user or replaces a notification, so no later row for that user may pass it.
    keeps_place boolean NOT NULL
);
CREATE INDEX outbox_by_lane ON outbox (template, priority, id);
CREATE INDEX outbox_by_user ON outbox (user_id, id) WHERE keeps_place;

-- It runs with its owner's rights, so a caller needs no right to any table. It raises only for what no
-- data could cause, since an error here would roll the caller's own work back.
CREATE FUNCTION enqueue(request jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(request -> 'idempotency_key') IS DISTINCT FROM 'string'
        OR jsonb_typeof(request -> 'template') IS DISTINCT FROM 'string' THEN
        RAISE invalid_parameter_value
            USING MESSAGE = 'tidings.enqueue takes a JSON object with the strings idempotency_key and template.';
    END IF;
    IF octet_length(request::text) > 16 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'tidings.enqueue takes at most 16 MB.';
    END IF;
    INSERT INTO tidings.outbox (request, enqueued_at, template, priority, user_id, keeps_place)
    VALUES (
        request::text,
        extract(epoch FROM clock_timestamp()) * 1000,
        coalesce((SELECT id FROM tidings.templates WHERE id = request ->> 'template'), ''),
        CASE WHEN request ->> 'priority' IN ('critical', 'high', 'normal', 'low', 'transactional', 'marketing')
            THEN request ->> 'priority' ELSE '' END,
        left(coalesce(request ->> 'user_id', request -> 'user' ->> 'id'), 256),
        coalesce(request ->> 'user', request ->> 'replace_key') IS NOT NULL
    );
END
$$;
REVOKE ALL ON FUNCTION enqueue FROM PUBLIC;

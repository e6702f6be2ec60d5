-- A dump holds only this definition, so restoring it draws a new token. Replicas, VACUUM FULL and pg_upgrade
-- keep the stored row. A token that differs from the known one therefore means a restore. The comment has the
-- first token, and `meta` has the known one from the first restore on.
-- CREATE DATABASE ... TEMPLATE copies the row, but into a database with another oid.
CREATE MATERIALIZED VIEW origin AS
SELECT CAST(gen_random_uuid() AS text) AS token, (SELECT max(id) FROM outbox) AS last_outbox_id,
    (SELECT oid FROM pg_database WHERE datname = current_database()) AS database_oid;
DO $$ BEGIN EXECUTE format('COMMENT ON MATERIALIZED VIEW origin IS %L', (SELECT token FROM origin)); END $$;

-- Rows that were in the outbox when a hold began.
CREATE TABLE held_outbox (LIKE outbox, PRIMARY KEY (id));
CREATE INDEX held_outbox_by_user ON held_outbox (user_id, id);

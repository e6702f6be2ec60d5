-- A dump holds only this definition, so restoring it draws a new token. Replicas, VACUUM FULL and pg_upgrade
-- keep the stored row. A token that differs from the one in `meta` therefore means a restore.
CREATE MATERIALIZED VIEW origin AS
SELECT CAST(gen_random_uuid() AS text) AS token, (SELECT max(id) FROM outbox) AS last_outbox_id;
INSERT INTO meta SELECT 'origin', token FROM origin;

-- Rows that were in the outbox when a hold began.
CREATE TABLE held_outbox (LIKE outbox, PRIMARY KEY (id));

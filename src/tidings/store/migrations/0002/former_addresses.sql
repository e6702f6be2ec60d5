-- An id from the moment at which the user got the address. Empty if that is not known.
ALTER TABLE user_addresses ADD COLUMN
    held_since text NOT NULL DEFAULT '';

-- Keyed hashes of the addresses and push tokens that a user once had. They go when the user is deleted.
CREATE TABLE former_addresses (
    user_number bigint NOT NULL,
    address_key bigint NOT NULL,
    held_since text NOT NULL,
    held_until text NOT NULL,
    -- For a phone number, its keys on every channel and in every spelling, as JSON.
    same_number text,
    PRIMARY KEY (user_number, address_key, held_since)
) WITHOUT ROWID;
CREATE INDEX former_addresses_by_key ON former_addresses (address_key);

-- Where a user's notifications were sent with `to`. An index on all deliveries would cost every send.
CREATE TABLE copied_addresses (
    address_key bigint NOT NULL,
    user_number bigint NOT NULL,
    PRIMARY KEY (address_key, user_number)
) WITHOUT ROWID;
CREATE INDEX copied_addresses_by_user ON copied_addresses (user_number);

-- Schema 1 recorded none of this, but its deliveries show where each user was reached, and when.
CREATE TEMPORARY TABLE sent_elsewhere AS
SELECT d.id, d.user_number, d.address_key, (
    SELECT s.data IS NOT NULL AND coalesce(s.options, '') NOT LIKE '%"direct":true%'
    FROM submissions s WHERE s.id = substr(d.id, 1, 20)
) AS was_theirs
FROM (
    SELECT id, lane, user_number, address_key FROM history
    UNION ALL SELECT id, lane, user_number, address_key FROM queue
) d
WHERE d.address_key IS NOT NULL AND d.lane NOT LIKE 'inbox %'
    AND NOT EXISTS (SELECT 1 FROM user_addresses a WHERE a.address_key = d.address_key AND a.user_number = d.user_number)
    AND EXISTS (SELECT 1 FROM users u WHERE u.number = d.user_number);

INSERT INTO copied_addresses SELECT DISTINCT address_key, user_number FROM sent_elsewhere WHERE was_theirs IS NOT TRUE;
INSERT INTO former_addresses (user_number, address_key, held_since, held_until)
SELECT user_number, address_key, substr(min(id), 1, 20), substr(max(id), 1, 20) || '~'
FROM sent_elsewhere WHERE was_theirs GROUP BY user_number, address_key;
DROP TABLE sent_elsewhere;

UPDATE user_addresses SET held_since = coalesce(
    (SELECT substr(min(h.id), 1, 20) FROM history h
        WHERE h.user_number = user_addresses.user_number AND h.address_key = user_addresses.address_key),
    (SELECT max(f.held_until) FROM former_addresses f WHERE f.address_key = user_addresses.address_key)
) WHERE address_key IN (SELECT address_key FROM former_addresses);

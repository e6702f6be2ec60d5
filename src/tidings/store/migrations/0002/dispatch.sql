-- The providers and categories that a worker knows. Null for a node of an earlier release.
ALTER TABLE nodes ADD COLUMN
    config text;

ALTER TABLE providers ADD COLUMN throttled_at bigint NOT NULL DEFAULT 0;

-- Of the template. Null means the one that it was accepted with.
ALTER TABLE history ADD COLUMN version bigint;

-- These can be replayed now, unless they were erased or a sandbox made them. Going live has released those keys.
UPDATE history SET dead_letter = 1
WHERE state = 'failed' AND reason IS NOT NULL AND reason IN ('rejected', 'template_error') AND address IS NOT NULL
    AND (SELECT s.key_released FROM submissions s WHERE s.id = substr(history.id, 1, 20)) = '';

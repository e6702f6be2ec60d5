-- When each sender was last told STOP, or START, as a JSON object. Null if no sender is known.
ALTER TABLE blocks ADD COLUMN
    stops text;
ALTER TABLE block_lifts ADD COLUMN
    starts text;

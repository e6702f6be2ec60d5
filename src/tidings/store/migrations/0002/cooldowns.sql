-- Addresses that a provider has throttled.
CREATE TABLE cooldowns (
    provider text NOT NULL,
    address_key bigint NOT NULL,
    -- The end of the wait that the provider asked for.
    ends_at bigint NOT NULL,
    -- The first time that no waiting delivery has reserved.
    next_slot bigint NOT NULL,
    -- 1 for a chat room or the like, whose deliveries are paced afterwards.
    is_room smallint NOT NULL,
    PRIMARY KEY (provider, address_key)
) WITHOUT ROWID;

-- Until then a claim must look for cooldowns.
ALTER TABLE providers ADD COLUMN cooldowns_until bigint NOT NULL DEFAULT 0;

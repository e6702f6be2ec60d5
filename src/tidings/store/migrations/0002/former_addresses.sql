-- Keyed hashes of the addresses and push tokens that a user once had. They go when the user is deleted.
CREATE TABLE former_addresses (
    user_number bigint NOT NULL,
    address_key bigint NOT NULL,
    -- An id from the moment at which the user last gave the address up.
    held_until text NOT NULL,
    PRIMARY KEY (user_number, address_key)
) WITHOUT ROWID;

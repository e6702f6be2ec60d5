import random

import phonenumbers

from tidings.model.channels.addresses import normalize_phone


def outcome(number, region):
    try:
        return normalize_phone(number, region)
    except ValueError as error:
        return str(error)


def test_a_number_in_e164_is_read_like_the_same_number_with_a_space():
    rng, unchanged = random.Random(1), 0
    for code in [*phonenumbers.COUNTRY_CODE_TO_REGION_CODE, 210, 999]:
        for length in range(2, 18):
            for first in "0123456789":
                digits = f"{code}{first}{rng.randrange(10**length):0{length}}"
                region = rng.choice([None, "US", "DE", "AR"])
                read = outcome(f"+ {digits}", region)
                assert outcome(f"+{digits}", region) == read
                unchanged += read == f"+{digits}"
    assert unchanged > 3000

"""Recognises premium-rate numbers. Fraudsters have login codes sent to their own, and share in the fee."""

import re
from functools import cache

import phonenumbers
from phonenumbers import PhoneMetadata

PREMIUM_DETAIL = "This is a premium-rate number. To send to such numbers, set allow_premium on the provider."


def is_premium(number: str) -> bool:
    """Returns whether a number in E.164 is premium-rate."""
    # Parsing costs as much as a whole send, so only numbers that match a premium range are parsed.
    suspects = _suspects(number[1:4])
    if suspects is None or not suspects.fullmatch(number):
        return False
    return phonenumbers.number_type(phonenumbers.parse(number)) == phonenumbers.PhoneNumberType.PREMIUM_RATE


@cache
def _suspects(first_digits: str) -> re.Pattern[str] | None:
    for code in (int(first_digits[:length]) for length in (1, 2, 3)):
        regions = phonenumbers.region_codes_for_country_code(code)
        plans = [PhoneMetadata.metadata_for_region_or_calling_code(code, region) for region in regions]
        ranges = {plan.premium_rate.national_number_pattern for plan in plans if plan and plan.premium_rate}
        if patterns := "|".join(filter(None, ranges)):
            return re.compile(rf"\+{code}(?:{patterns})")
    return None

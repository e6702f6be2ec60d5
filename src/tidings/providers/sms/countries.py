"""Which countries a provider may text. A sign-up form that texts any country invites toll fraud."""

import phonenumbers

from tidings.model.errors import InvalidError
from tidings.model.message import Failure, FailureScope, Fault

EVERYWHERE = "*"


class AllowedCountries:
    def __init__(self, listed: list[str] | None, *, sender: str | None, at: str) -> None:
        """Without a list, only the country of `sender`. `at` names the setting in errors."""
        if listed is None and sender and (home := _country_of(sender)):
            listed = [home]
        if not listed:
            raise InvalidError(at, 'list the countries that may be texted, as in ["US", "CA"]; ["*"] is all.')
        self._countries = {country.strip().upper() for country in listed}
        self._at = at
        if unknown := self._countries - phonenumbers.SUPPORTED_REGIONS - {EVERYWHERE}:
            raise InvalidError(
                at, f"{min(unknown)!r} is not an ISO 3166 country code. Use two letters, as in US, GB or DE."
            )
        # No calling code starts another, so a prefix settles it unless the code is shared with a country
        # that is not allowed.
        self._whole_codes = tuple(
            f"+{code}"
            for code, sharing in phonenumbers.COUNTRY_CODE_TO_REGION_CODE.items()
            if self._countries.issuperset(sharing)
        )

    def refusal(self, number: str) -> Failure | None:
        """`number` is E.164."""
        if EVERYWHERE in self._countries or number.startswith(self._whole_codes):
            return None
        country = _country_of(number)
        if country in self._countries:
            return None
        detail = f"Not sent: the number is in {country or 'no country'}, which {self._at} does not allow."
        return Failure(Fault.REJECTED, detail, scope=FailureScope.DESTINATION)


def _country_of(number: str) -> str | None:
    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return None
    # A range too new for the library counts for the code's main country: US for +1, GB for +44.
    country = phonenumbers.region_code_for_number(parsed) or phonenumbers.region_code_for_country_code(
        parsed.country_code or 0
    )
    return country if country in phonenumbers.SUPPORTED_REGIONS else None

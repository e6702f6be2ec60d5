"""Limits the countries that a provider may text. A sign-up form that texts any invites toll fraud."""

import re

import phonenumbers

from tidings.model.channels.phones import country_of
from tidings.model.errors import InvalidError
from tidings.model.message import Failure, FailureScope, Fault

EVERYWHERE = "*"


class AllowedCountries:
    """One provider's `countries` setting."""

    def __init__(self, listed: list[str] | None, *, sender: str | None, at: str) -> None:
        """Without a list, allows only the country of `sender`. `at` names the setting in errors."""
        if listed is None and sender and (home := _home_of(sender)):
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
        """Returns a failure unless `number`, in E.164, is in an allowed country."""
        if EVERYWHERE in self._countries or number.startswith(self._whole_codes):
            return None
        country = country_of(number)
        if country in self._countries:
            return None
        detail = f"Not sent: the number is in {country}, which {self._at} does not allow."
        return Failure(Fault.REJECTED, detail, scope=FailureScope.DESTINATION)


def _home_of(sender: str) -> str | None:
    """Returns the sender's country, or None for a short code, a name, or a number that is in no country."""
    number = re.sub(r"[\s().-]", "", sender)
    country = country_of(number) if re.fullmatch(r"\+[0-9]{7,15}", number) else None
    return country if country in phonenumbers.SUPPORTED_REGIONS else None

"""What Amazon's services share: the settings that sign a call."""

from typing import Annotated

from msgspec import Meta

from tidings.providers.http import AwsCredentials, HttpSettings


class AwsSettings(HttpSettings, kw_only=True):
    region: Annotated[str, Meta(pattern=r"^[a-z]{2,4}(-[a-z]+)+-[0-9]+\Z")]
    access_key_id: Annotated[str, Meta(min_length=1)]
    secret_access_key: Annotated[str, Meta(min_length=1)]
    session_token: str | None = None
    """Needed only with temporary credentials."""

    def endpoint(self, host_prefix: str) -> str:
        """Returns the service's URL without a trailing slash. `host_prefix` is `sns`, or `email` for SES."""
        domain = "amazonaws.com.cn" if self.region.startswith("cn-") else "amazonaws.com"
        return (self.base_url or f"https://{host_prefix}.{self.region}.{domain}").rstrip("/")

    def credentials(self, signing_name: str) -> AwsCredentials:
        return AwsCredentials(
            self.region, signing_name, self.access_key_id, self.secret_access_key, self.session_token
        )

"""Opens a namespace to an issuer's users, and keeps the keys that the gateway needs for that."""

import re

from pydantic import ValidationError

from memsteward_syncd.domain.records import Namespace
from memsteward_syncd.governance.agents import set_issuer
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import UsageError
from memsteward_syncd.home.issuers import IssuerKey, Issuers
from memsteward_syncd.host import Host
from memsteward_syncd.store import agents


def admit_users(
    host: Host,
    name: str,
    issuer: str | None,
    jwks_url: str | None = None,
    secret: str | None = None,
    audience: str | None = None,
) -> Namespace:
    """What is not given of the issuer's key stays as it was."""
    keys = dict(Issuers.load(host.home).issuers)
    if issuer is not None:
        issuer = issuer.strip()
        if not re.fullmatch(r"\S{1,500}", issuer) or not issuer.isprintable():
            raise UsageError("The issuer must be 1 to 500 characters without spaces.")
        fields = dict(keys.get(issuer, IssuerKey()))
        if jwks_url or secret:
            fields |= {"jwks_url": jwks_url, "secret": secret}
        try:
            keys[issuer] = IssuerKey(**fields | {"audience": audience or fields["audience"]})
        except ValidationError as error:
            raise UsageError(f"The issuer's {describe_invalid(error)}.") from None
    namespace = set_issuer(host.steward, name, issuer)
    named = {it.issuer for it in agents.namespaces(host.store)}
    Issuers(issuers={its: key for its, key in keys.items() if its in named}).save(host.home)
    return namespace

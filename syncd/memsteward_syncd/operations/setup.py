"""What the first `up` creates in a home."""

from filelock import FileLock

from memsteward_syncd.governance.agents import add
from memsteward_syncd.governance.policy_file import starter
from memsteward_syncd.home import write_private
from memsteward_syncd.home.local import LOCAL_AGENT, LOCAL_NAMESPACE, LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.store import agents


def set_up(host: Host) -> LocalSecrets:
    """Make whatever is missing of the secrets, the policy file and the agent `local`."""
    home = host.home
    LocalSecrets.ensure(home)
    with FileLock(home.lock("secrets"), mode=0o600), host.store.transaction():
        if not home.policy.exists():
            write_private(home.policy, starter())
        if agents.get(host.store, LOCAL_AGENT) is None:
            # Whoever can read this token is an operator already.
            token = add(host.steward, LOCAL_AGENT, [LOCAL_NAMESPACE], clearance="restricted")
            keep_local_token(host, token)
        return LocalSecrets.load(home)


def keep_local_token(host: Host, token: str) -> None:
    LocalSecrets.ensure(host.home).model_copy(update={"token": token}).save(host.home)

"""A store without a hub, for what happens on the host alone."""

from contextlib import closing, contextmanager

import pytest

from tests.support.hub import NAMESPACE


@contextmanager
def new_steward(root):
    """Its gates compare by wording, since it has no embedder."""
    from memsteward_syncd.domain.publication import EVERYTHING
    from memsteward_syncd.gates.judges import RULES
    from memsteward_syncd.governance.policy import Policy
    from memsteward_syncd.governance.steward import Steward
    from memsteward_syncd.home import Home
    from memsteward_syncd.store.database import Store

    home = Home(root).create()
    with closing(Store(home.store)) as store:
        store.connection.execute("PRAGMA synchronous = OFF")
        yield Steward(
            store,
            lambda: Policy.load(home.policy),
            lambda: EVERYTHING,
            lambda: None,
            lambda: RULES,
            "operator",
        )


@pytest.fixture
def steward(tmp_path):
    with new_steward(tmp_path / "alone") as opened:
        yield opened


def remember(steward, body, namespace=NAMESPACE, owner=None, **fields):
    """Add a memory, approving it whatever holds it. Returns its id, or its twin's."""
    from memsteward_syncd.domain.proposal import Proposal
    from memsteward_syncd.domain.records import Past
    from memsteward_syncd.governance import intake, review
    from memsteward_syncd.governance.submissions import Submission
    from memsteward_syncd.home.errors import HostError

    content = Proposal(body=body, **{"source": "handbook"} | fields)
    submission = Submission(namespace, content, "import", approve=True, past=Past(owner=owner))
    (candidate,) = intake.submit(steward, [submission])
    if candidate.status == "pending":
        candidate = review.approve(steward, candidate.id)
    if candidate.memory_id is None:
        raise HostError(str(candidate.findings))
    return candidate.memory_id

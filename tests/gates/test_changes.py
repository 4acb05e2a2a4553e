"""Which later fact about a person ends an earlier one."""

from statistics import mean

import pytest

from memsteward_syncd.gates import Comparer, Neighbour, judge_changes, with_changes
from memsteward_syncd.gates.judges import RULES, choose_judge
from memsteward_syncd.models.judging.settings import JudgeSettings
from tests.gates.labelled import cases


@pytest.fixture(params=["default", "rules"])
def judge(request):
    return choose_judge(JudgeSettings(provider=request.param))


def ends(pair, judge):
    old, new = pair.split(" || ")
    near = [Neighbour("old", old, None, False)]
    odds = judge_changes(new, near, judge)
    found = with_changes(new, near, Comparer(judge).compare(new, near), odds)
    return any(it.gate == "conflict" and it.sure for it in found)


@pytest.mark.parametrize(
    "pair",
    [
        "Lives in Berlin || i moved to lisbon",
        "User lives in Germany. || User moved to Lisbon last month.",
        "Dana lives in Berlin. || Dana moved to Lisbon.",
        "User’s favourite tea is sencha. || User’s favourite tea is oolong.",
        "User's sister works at a bakery. || User's sister works at the post office.",
        "User plays squash. || Great week so far. I gave up squash, though.",
        "User likes liquorice. || User does not like liquorice.",
        "用户住在北京。 || 用户住在上海。",
    ],
)
def test_a_change_ends_the_old_fact(pair, judge):
    assert ends(pair, judge)


@pytest.mark.parametrize(
    "pair",
    [
        "User is allergic to peanuts. || User is also allergic to penicillin.",
        "User lives in Berlin. || User's sister moved to Lisbon.",
        "Dana lives in Berlin. || Kim moved to Lisbon.",
        "User lives in Berlin. || User might move to Lisbon.",
        "User lives in Berlin. || User lives in Germany.",
        "User smokes. || User is trying to quit smoking.",
        "User smokes. || User hasn't quit smoking.",
        "User plays squash. || User stopped playing chess.",
        "User lived in Oslo. || User lives in Lisbon.",
        "User lives in Berlin and works at a bakery. || User moved to Lisbon.",
        "User lives in Berlin. User keeps bees. || User moved to Lisbon.",
        "User ran 5 km. || User ran 8 km.",
        "Der Nutzer mag die Hunde sehr. || Der Nutzer mag die Katzen sehr.",
    ],
)
def test_anything_else_leaves_it(pair, judge):
    assert not ends(pair, judge)


def test_held_out_cases_come_out_right(judge):
    # It shows no case, so that they stay held out.
    changed, further = (
        mean(ends(pair, judge) for pair in cases("held_out", it)) for it in ("changed", "further")
    )
    assert changed >= (0.35 if judge is RULES else 0.8)
    assert further <= 0.02

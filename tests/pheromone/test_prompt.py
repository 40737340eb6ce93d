"""What a model is told in the paper's channel."""

import re

from gasbfo import Float, Study
from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.prompt import anonymous_prompt


def test_the_anonymous_prompt_has_five_parts():
    guess = Post((0.1234, 0.5), 2.5, False, agent=7, trend="improving", confidence=0.4)
    fact = Post((0.9, 0.25), -1.25, True, agent=3)
    digest = Digest(0, 2, 12, 38, 5, recent=(guess,), salient=(guess, fact), best=(fact,))
    prompt = anonymous_prompt(digest)
    assert re.findall(r"^# (.*)", prompt, re.MULTILINE) == ["Role", "Task", "Memory", "Statistics", "Output"]
    assert "Evaluations spent: 12. Remaining: 38." in prompt
    assert "7 [0.123,0.500] estimate 2.5 improving 0.40" in prompt
    assert "3 [0.900,0.250] measured -1.25 flat 1.00" in prompt
    assert "from [0.123,0.250] to [0.900,0.500]" in prompt


def test_it_tells_nothing_of_the_problem():
    space = {"heat": Float(20, 180, note="The solvent boils at 153.")}
    study = Study(space, objectives={"conversion": "max"}, description="A Suzuki coupling", strategy="paper")
    study.tell({"heat": 80}, 40)
    study.fail({"heat": 170}, "boiled dry")
    assert "Evaluations spent: 2." in study.prompt()
    assert not re.search("Suzuki|heat|conversion|boil", study.prompt())

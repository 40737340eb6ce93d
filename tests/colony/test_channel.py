import json
from dataclasses import replace

import numpy as np
import pytest
from colony_runs import Run, bowl

from gasbfo.colony.loop import Colony
from gasbfo.colony.settings import ABLATIONS, PAPER
from gasbfo.pheromone.emission import Emission, Region
from gasbfo.space.box import Box

SQUARE = Box.unit(2)


def advice(centre, **more):
    return [Emission((Region(centre, 0.2, 1.0, "why"),), **more)] * 5


def silent(digest):
    return []


def events(run, kind):
    return [event.data for event in run.events if event.kind == kind]


def test_digests_come_every_ten_iterations_with_both_views_and_the_best_results():
    run = Run(bowl, SQUARE, 25, adviser=silent)
    assert [event["iteration"] for event in events(run, "agents")][:3] == [10, 20, 30]
    assert [digest.index for digest in run.digests] == list(range(len(run.digests)))
    digest = run.digests[-1]
    assert (len(digest.recent), len(digest.salient), digest.draws, digest.spent + digest.remaining) == (60, 40, 5, 25)
    assert [post.value for post in digest.best] == pytest.approx(np.sort(run.y[: digest.spent])[:5])
    assert all(post.evaluated for post in digest.best)
    assert sum(post.evaluated for post in digest.recent) <= 2


def test_the_audit_trail_is_plain_data():
    run = Run(bowl, SQUARE, 25)
    assert {event.kind for event in run.events} == {"field", "agents", "information", "guard"}
    assert all(json.loads(json.dumps(event.data, allow_nan=False)) == event.data for event in run.events)
    assert all(region["rationale"] for field in events(run, "field") for region in field["regions"])
    assert sum(run.colony.state.contingency) > 0


def test_an_emission_never_returns_in_a_digest():
    run = Run(bowl, SQUARE, 25, adviser=lambda _: advice((0.123456, 0.8), hypothesis="echo"))
    assert len(run.digests) > 1
    assert not any(text in repr(run.digests) for text in ("echo", "why", "(0.123456"))


def test_a_confident_focus_is_evaluated_once():
    run = Run(bowl, SQUARE, 25, adviser=lambda _: advice((0.9, 0.9), confident=True, focus=(0.8, 0.95)))
    assert len(run.digests) > 1
    assert run.x[np.array(run.sources) == "model"].tolist() == [[0.8, 0.95]]


def test_the_guard_fires_on_wrong_advice_and_never_without_a_field():
    def fired(adviser, settings=PAPER):
        return Run(bowl, SQUARE, 25, settings, adviser=adviser).guards("hallucination")

    assert fired(lambda _: advice((0.7, 0.7))) > 1.5 * fired(lambda _: advice((0.3, 0.3))) + 10
    assert fired(silent) == fired(lambda _: advice((0.7, 0.7)), ABLATIONS["no-guard"]) == 0


def test_the_field_stays_after_a_minority_or_a_stale_reply():
    colony = Colony(SQUARE, PAPER, 0, adviser=True)
    colony.absorb(1, advice((0.5, 0.5)))
    colony.absorb(0, advice((0.1, 0.1)))
    colony.absorb(2, advice((0.9, 0.9))[:2])
    assert colony.state.channel.field.regions == (Region((0.5, 0.5), 0.2, 0.6, "why"),)
    assert [event.data.get("guard") for event in colony.audit.drain()] == [
        None,
        "weight clip",
        "stale reply",
        "no majority",
    ]


@pytest.mark.parametrize("name", ABLATIONS)
def test_each_ablation_changes_the_search(name):
    run = Run(bowl, SQUARE, 25, ABLATIONS[name])
    assert (run.x != Run(bowl, SQUARE, 25).x).any()
    assert bool(events(run, "field")) == (name != "bfo-gp")


def test_without_collective_memory_a_digest_holds_one_iteration():
    digest = Run(bowl, SQUARE, 20, ABLATIONS["no-memory"], adviser=silent).digests[1]
    assert {post.iteration for post in digest.recent + digest.salient + digest.best} == {19}


def test_latency_hides_the_newest_posts():
    digest = Run(bowl, SQUARE, 20, replace(PAPER, latency=5), adviser=silent).digests[1]
    assert {post.iteration for post in digest.recent} == {13, 14}


def test_dropout_leaves_holes_in_the_memory():
    digests = Run(bowl, SQUARE, 30, replace(PAPER, dropout=0.6), adviser=silent).digests
    assert any(d.recent and d.recent[-1].iteration < 10 * d.index + 9 for d in digests)

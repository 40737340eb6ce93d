import numpy as np
from msgspec.structs import replace
from pytest import approx

from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.numeric import numeric_draws, random_draw
from gasbfo.pheromone.vote import vote

POINTS = np.random.default_rng(0).random((200, 2))
VALUES = np.minimum(np.linalg.norm(POINTS - 0.2, axis=1), 0.1 + np.linalg.norm(POINTS - 0.8, axis=1))
POSTS = tuple(Post(tuple(x), y, True) for x, y in zip(POINTS.tolist(), VALUES.tolist(), strict=True))
DIGEST = Digest(0, 2, 200, 100, 5, POSTS[:120], POSTS[120:], ())


def test_differing_draws_agree_on_both_basins():
    draws = numeric_draws(DIGEST, np.random.default_rng(0))
    assert len(set(draws)) == 5
    first, second, *_ = vote(draws, 2).regions
    assert first.centre + second.centre == approx((0.2, 0.2, 0.8, 0.8), abs=0.07)


def test_a_single_draw_is_greedy():
    digest = replace(DIGEST, draws=1)
    assert numeric_draws(digest, np.random.default_rng(0)) == numeric_draws(digest, np.random.default_rng(1))


def test_an_empty_digest_gives_no_region():
    digest, rng = replace(DIGEST, recent=(), salient=()), np.random.default_rng(0)
    assert vote(numeric_draws(digest, rng), 2).regions == random_draw(digest, rng).regions == ()


def test_random_aggregation_picks_from_the_salience_view():
    centres = {region.centre for region in random_draw(DIGEST, np.random.default_rng(0)).regions}
    assert len(centres) == 5
    assert centres <= {post.position for post in DIGEST.salient}

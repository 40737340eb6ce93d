import numpy as np
import pytest
from pytest import approx

from gasbfo.pheromone import memory
from gasbfo.pheromone.link import next_lossy


def true(values):
    return memory.results(np.zeros((len(values), 1)), np.array(values, dtype=float))


def test_posts_are_authored_from_private_memory():
    trail = np.full((4, 10, 3), np.nan)
    trail[:3, -2:] = [[0.5, 0.5, 4], [0.5, 0.5, 2]]
    x = np.array([[0.12345, 0.6]] * 4)
    posts = memory.read(memory.author(x, np.array([1, 3.01, 5, 9]), np.full(4, 0.7), trail, 1.0))
    assert [post.trend for post in posts] == ["improving", "flat", "worsening", "flat"]
    assert (posts[0].position, posts[0].evaluated, posts[0].confidence) == ((0.123, 0.6), False, 0.7)
    assert (posts[0].note, posts[3].note) == ("moved down axis 0; better than its previous post", "")


def test_the_oldest_posts_are_evicted():
    posts = memory.empty(1)
    for iteration in range(20):
        posts = memory.append(posts, true(range(30 * iteration, 30 * iteration + 30)), iteration, 500, 0)
    assert posts[:, memory.VALUE].tolist() == list(range(100, 600))


def test_the_views_hold_the_newest_and_the_most_changed():
    posts = true(range(100))
    posts[:, memory.PREVIOUS] += np.arange(100, 0, -1) * (-1) ** np.arange(100)
    recent, salient = memory.views(posts)
    assert recent[:, memory.VALUE].tolist() == list(range(40, 100))
    assert salient[:, memory.VALUE].tolist() == list(range(40))


def test_winsorising_pulls_in_outliers_but_no_good_result():
    posts = true([-1e6, *range(9), 1e9])
    tamed, count = memory.winsorise(posts)
    assert (tamed[:, memory.VALUE].tolist(), count) == ([-1e6, *range(9), 8 + 3 * 8], 1)
    posts[0, memory.EVALUATED] = 0
    assert memory.winsorise(posts)[0][0, memory.VALUE] == -24


@pytest.mark.parametrize(("rate", "good_stay"), [(0.2, 12), (0.4, 4.5), (0.6, 2)])
def test_losses_come_in_bursts_of_three_at_the_given_rate(rate, good_stay):
    rng, lossy = np.random.default_rng(0), None
    ticks = np.array([lossy := next_lossy(lossy, rate, rng) for _ in range(50_000)])
    bursts = (ticks[1:] & ~ticks[:-1]).sum()
    assert (ticks.mean(), ticks.sum() / bursts, (~ticks).sum() / bursts) == approx((rate, 3, good_stay), rel=0.05)

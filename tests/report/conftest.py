import numpy as np
import pytest

import gasbfo


@pytest.fixture(scope="session")
def told():
    """Makes a study of random points, which needs no search and so does not change with it."""

    def make(objective, space, count, **options):
        study, rng = gasbfo.Study(space, seed=0, **options), np.random.default_rng(0)
        for u in study.space.box().sample(count, rng):
            point = study.space.decode(u)
            try:
                value = objective(np.array([*point.values()]) if study.space.is_array else dict(point))
            except RuntimeError as error:
                study.fail(point, error)
            else:
                study.tell(point, value)
        return study

    return make

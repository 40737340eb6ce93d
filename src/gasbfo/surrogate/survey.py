"""The model of a whole space from few results, which it sees as grades."""

from gasbfo.gp.kernels import Bowl, Cosines, Labels, Linear, Matern
from gasbfo.gp.prior import Prior

# Few results cannot choose among these terms, so the prior is firm. What they leave unexplained passes for noise.
PRIOR = Prior(
    Matern() + Linear(0.0) + Labels(-2.0) + Cosines(-2.0, 1, 3) + Bowl(-4.0),
    lengthscale=0.55,
    evenness=2.5,
    log_noise=-4.0,
    firmness=0.45,
)
THINNING = 0.01  # share of the diagonal: grades would blow up the tiny differences within a cluster

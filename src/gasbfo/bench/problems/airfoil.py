"""The paper's airfoil case: the RAE 2822 under eight Hicks-Henne bumps. NeuralFoil is a surrogate, not CFD."""

from dataclasses import replace

import numpy as np

from gasbfo.bench.problems.problem import LEVEL, Params, Problem
from gasbfo.extras import needs_extra
from gasbfo.space.fidelity import Fidelity
from gasbfo.space.parameters import Float

with needs_extra("bench"):
    import aerosandbox

PEAKS = np.array([0.2, 0.4, 0.6, 0.8])
LIFT = 0.40
ANGLES = np.linspace(-3, 2, 21)
FLOW = {"Re": 6.5e6, "mach": 0.73, "xtr_upper": 0.03, "xtr_lower": 0.03}
# NeuralFoil's networks cost their number of weights here. Their times hardly differ, as most goes to other work.
MODELS = Fidelity({"small": 22_854, "large": 78_406})


def airfoil(seed: int) -> Problem:
    """Drag counts at a fixed lift and thickness. The seed changes nothing."""
    base = aerosandbox.Airfoil("rae2822")
    x, y = base.coordinates.T
    upper = np.arange(len(x)) <= base.LE_index()
    bumps = np.sin(np.pi * x.clip(0, 1)[:, None] ** (np.log(0.5) / np.log(PEAKS))) ** 3
    shapes = np.hstack([bumps * upper[:, None], -bumps * ~upper[:, None]])
    thickness = base.max_thickness()
    space = {
        f"{side}_{round(100 * peak)}": Float(-0.005, 0.005, unit="chords", note=f"outward bump at {peak:.0%} chord")
        for side in ("upper", "lower")
        for peak in PEAKS
    }

    def drag_counts(params: Params) -> float:
        shape = aerosandbox.Airfoil("deformed", np.column_stack([x, y + shapes @ [params[name] for name in space]]))
        shape = shape.scale(scale_y=thickness / shape.max_thickness())
        polar = shape.get_aero_from_neuralfoil(alpha=ANGLES, model_size=params.get(LEVEL, "large"), **FLOW)
        rising = slice(int(np.argmax(polar["CL"])) + 1)
        lift, drag = polar["CL"][rising], polar["CD"][rising]
        # A shape whose lift peaks too low pays for the larger wing that it needs.
        return 1e4 * np.interp(LIFT, lift, drag) * max(1, LIFT / lift[-1])

    description = (
        "Hicks-Henne bumps on the RAE 2822 airfoil at Mach 0.73, Re 6.5e6 and a lift coefficient of 0.40, "
        "rescaled to its original thickness; minimise drag counts."
    )
    return Problem(space, drag_counts, optimum=None, description=description)


def airfoil_levels(seed: int) -> Problem:
    """The same, with the small network as a cheaper level. A shared design would be paid for in full."""
    return replace(airfoil(seed), fidelity=MODELS, shared_design=False)

"""A short search with a real language model on this machine. Run it with `make demo-llm`.

It shows the protocol at work. A model of 135 million parameters is far too small to give good advice.
"""

import math
import os
import sys

import gasbfo

space = {
    "inductance": gasbfo.Float(1, 100, log=True, unit="mH"),
    "capacitance": gasbfo.Float(0.1, 10, log=True, unit="uF"),
}


def misfit(parts):
    """The mean squared error, in dB², of an LC low-pass filter against the ideal response."""
    henries, farads, ohms = parts["inductance"] * 1e-3, parts["capacitance"] * 1e-6, 100
    errors = []
    for hertz in (200, 500, 800, 1000, 1500, 3000):
        s = 2j * math.pi * hertz
        gain = abs(1 / (1 + s * henries / ohms + s * s * henries * farads))
        errors.append(20 * math.log10(gain * math.hypot(1, (hertz / 1000) ** 2)))
    return sum(error**2 for error in errors) / len(errors)


url = os.environ.get("GASBFO_TEST_LLM_URL") or sys.exit("Run this with `make demo-llm`, which starts the model.")
study = gasbfo.Study(
    space,
    budget=20,
    seed=0,
    strategy={"preset": "paper", "draws": 1, "memory": 10, "cadence": 6},  # with less to read and write
    llm=gasbfo.LLM("SmolLM2-135M-Instruct", base_url=url, max_reply_tokens=800, timeout=300),
)
print("Searching. Each consultation takes about half a minute.\n", flush=True)
with study:
    shown = 0
    for _ in range(study.budget):
        trial = study.ask()
        study.tell(trial, misfit(trial.params))
        fields = study.events("field")
        for field in fields[shown:]:
            print(f"After {trial.number} evaluations. Hypothesis: {field.data['hypothesis']}")
            for region in field.data["regions"]:
                centre = ", ".join(f"{k}={v:.3g}" for k, v in study.space.decode(region["centre"]).items())
                print(f"  {centre} (weight {region['weight']:.2f}): {region['rationale']}", flush=True)
        shown = len(fields)
    print(f"\n{study.result()}")

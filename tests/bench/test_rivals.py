import os
from itertools import count

import numpy as np
import pytest
from provider_mocks import Fail, MockProvider, Say, advice

from gasbfo import LLM
from gasbfo.bench.cell import Key
from gasbfo.bench.methods import eoh, funsearch, opro, reevo
from gasbfo.bench.methods.programs import SEED_CODE, Program, fittest
from gasbfo.bench.runner import run_cell, stored_names

EVOLVERS = ["funsearch", "eoh", "reevo"]


def race(method, script, budget, **limits):
    with MockProvider(script) as provider:
        cell = run_cell(Key("branin2", f"{method}@mock", budget, 0), LLM("mock", base_url=provider.url, **limits))
    return cell, [call.prompt for call in provider.calls]


def programmer():
    versions = count(1)

    def script(call):
        if "```python block" not in call.prompt:
            return "MERGED LESSON" if "Merge them" in call.prompt else "SHORT HINT"
        code = SEED_CODE.replace("0.1", str(0.1 / next(versions)))
        return f"{{Take smaller steps.}}\n```python\n{code}```\nThat is all."

    return script


def program(score, code="pass"):
    return Program(code, score)


def test_opro_shows_the_best_twenty_distinct_points_worst_first():
    x = np.repeat(np.arange(30) / 100, 2)[:, None]
    rows = [line for line in opro.prompt(x, 100 * x[:, 0]).splitlines() if line.startswith("point")]
    assert [float(row.split()[-1]) for row in rows] == list(range(19, -1, -1))


@pytest.mark.parametrize("reply", ["no list", "[0.1]", "[0.1, 2]", "[nan, 0.1]", "[a, b]", "[]", "[0.5, 0.5]"])
def test_opro_drops_malformed_and_repeated_answers(reply):
    assert opro.read_point(reply, 2, {(0.5, 0.5)}) is None


def test_opro_evaluates_each_new_answer_once():
    numbers = count()
    cell, prompts = race("opro", lambda call: f"Not [1, 1] but [0.{next(numbers) // 2 + 11}, 0.2]", 14)
    assert len(cell.values) == 14
    assert len({value for (value,) in cell.values[10:]}) == 4
    assert cell.notes["fallbacks"] == 0
    assert cell.notes["replies"] == len(prompts) == len(cell.transcript) == cell.notes["unusable"] + 4
    assert cell.notes["prompt_tokens"] == 100 * len(prompts)


@pytest.mark.parametrize("method", EVOLVERS)
def test_each_program_is_charged_its_batch(method):
    cell, prompts = race(method, programmer(), 33, prices=(1, 10))
    assert (cell.error, len(cell.values), len(prompts)) == (None, 33, 4)
    assert (cell.notes["unusable"], cell.notes["fallbacks"]) == (0, 0)
    assert cell.notes["dollars"] == pytest.approx(4 * 300e-6)


@pytest.mark.parametrize("method", ["opro", *EVOLVERS])
def test_unusable_replies_cost_no_evaluations_and_lead_to_the_fallback(method):
    replies = iter(
        [
            "```python\ndef propose(history, dim, n, seed):\n    return [[float('nan')] * dim] * n\n```",
            "```python\nimport numpy\ndef propose(history, dim, n, seed): pass\n```",
            Say(f"```python\n{SEED_CODE}", finish="length"),
            "def propose(history, dim, n, seed):\n    return [['a'] * dim] * n",
            "def propose(history, dim, n, seed):\n    return [[0.5]] * n",
        ]
    )
    cell, prompts = race(method, lambda call: next(replies, "I cannot."), 12 if method == "opro" else 25)
    assert (cell.error, len(cell.values)) == (None, cell.budget)
    assert cell.notes["unusable"] == cell.notes["replies"] == len(prompts) == 6
    assert cell.notes["fallbacks"] == (1 if method == "opro" else 2)


@pytest.mark.parametrize("method", ["opro", *EVOLVERS])
def test_at_the_token_cap_nothing_is_sent_and_the_run_still_ends(method):
    cell, prompts = race(method, programmer(), 20, max_tokens=10)
    assert (cell.error, len(cell.values), prompts, cell.notes["replies"]) == (None, 20, [], 0)


def test_a_rejected_key_is_a_failed_cell():
    cell, _ = race("opro", lambda call: Fail("key"), 20)
    assert "cannot be used" in cell.error


def test_reevo_passes_hints_to_crossover_and_lessons_to_mutation():
    _, prompts = race("reevo", programmer(), 120)
    stages = ["Be creative", "why is the better", "Hint: SHORT HINT", "Merge them", "Lessons: MERGED LESSON"]
    found = [next(i for i, mark in enumerate(stages) if mark in prompt) for prompt in prompts]
    assert found == [0] * 10 + [1] * 10 + [2] * 10 + [3, 4]


def test_eoh_shows_each_parent_with_its_idea():
    _, prompts = race("eoh", programmer(), 65)
    assert all("Algorithm 1" in prompt for prompt in prompts[5:])
    assert any("Take smaller steps." in prompt for prompt in prompts[5:])


def test_eoh_uses_its_four_operators_alike_and_favours_the_best():
    rng, population = np.random.default_rng(0), [program(-i, f"rank{i}") for i in range(5)]
    prompts = [eoh.variation(population, rng) for _ in range(1000)]
    for parents, instruction in eoh.OPERATORS.values():
        mine = [prompt for prompt in prompts if instruction in prompt]
        assert 200 < len(mine) < 300
        assert {prompt.count("```python") for prompt in mine} == {parents}
    assert "".join(prompts).count("rank0") > 1.3 * "".join(prompts).count("rank4")


def test_funsearch_draws_good_clusters_and_short_code_and_shows_the_worst_first():
    rng, island = np.random.default_rng(0), [program(0), program(0.9), program(1, "short"), program(1, "long" * 9)]
    draws = [funsearch.parents(island, rng) for _ in range(300)]
    assert np.mean([[p.score for p in pair] == [0.9, 1] for pair in draws]) > 0.98
    assert np.mean([pair[1].code == "short" for pair in draws]) == pytest.approx(0.73, abs=0.08)


def test_funsearch_reseeds_the_worse_half_from_survivors():
    islands = funsearch.reseeded([[program(-1), program(i)] for i in range(10)], np.random.default_rng(0))
    assert [len(island) for island in islands] == [2] * 5 + [1] * 5
    assert min(island[-1].score for island in islands) == 5


def test_selection_keeps_distinct_scores_and_pairs_unequal_ones():
    population, rng = [program(1), program(2), program(2), program(0)], np.random.default_rng(0)
    assert [p.score for p in fittest(population, 2)] == [2, 1]
    assert [worse.score < better.score for worse, better in reevo.pairs(population, rng)] == [True] * 10
    assert reevo.pairs([program(1), program(1)], rng) == []


def test_the_papers_method_shares_the_ledger():
    cell, prompts = race("gas-bfo", lambda call: advice([0.5, 0.2]), 25)
    assert (cell.error, cell.notes["unusable"]) == (None, 0)
    assert len(prompts) >= 5
    assert cell.notes["prompt_tokens"] == 100 * len(prompts) + 10


def test_without_stress_the_lossy_variant_is_the_papers_method_with_the_same_model():
    plain, lossy = (race(method, lambda call: advice([0.5, 0.2]), 25) for method in ("gas-bfo", "gas-bfo-lossy"))
    assert (lossy[0].error, lossy[0].values, lossy[1]) == (None, plain[0].values, plain[1])
    assert lossy[0].notes["prompt_tokens"] == plain[0].notes["prompt_tokens"] > 0
    assert stored_names(["gas-bfo-lossy"], "m") == {"gas-bfo-lossy": "gas-bfo-lossy@m"}


@pytest.mark.real_model
@pytest.mark.parametrize("method", ["opro", *EVOLVERS])
def test_with_the_real_local_model(method):
    if not (url := os.environ.get("GASBFO_TEST_LLM_URL")):
        pytest.skip("GASBFO_TEST_LLM_URL names no server")
    budget = 12 if method == "opro" else 20
    tokens = 200 if method == "funsearch" else 40  # a whole program needs 200, and all evolvers read one alike
    cell = run_cell(Key("branin2", f"{method}@local", budget, 0), LLM("local", base_url=url, max_reply_tokens=tokens))
    assert (cell.error, len(cell.values)) == (None, budget)
    assert cell.notes["completion_tokens"] > 0

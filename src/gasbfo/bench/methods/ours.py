"""gasbfo itself, through ask and tell."""

from gasbfo.bench.methods.conversation import account
from gasbfo.bench.problems.problem import LEVEL, Metrics, Params
from gasbfo.bench.run import Run
from gasbfo.colony.settings import Settings
from gasbfo.store.trial import Trial
from gasbfo.study.study import Study, StudyFinished


def colony(run: Run, settings: Settings, workers: int = 1, shared_design: bool = True, fidelity: bool = False) -> None:
    """Without the `shared_design`, the study makes its own, which advice can seed.

    With `fidelity`, it may use the problem's cheaper levels.
    """
    problem = run.problem
    levels = {LEVEL: problem.fidelity} if fidelity and problem.fidelity else {}
    study = Study(
        dict(problem.space) | levels,
        budget=run.budget,
        seed=run.seed,
        strategy=settings,
        objectives=dict.fromkeys(problem.objectives, "min"),
        constraints=[f"{name} <= 0" for name in problem.constraints],
        x0=run.design if shared_design and problem.shared_design else None,
        description=problem.description,
        llm=run.llm,
    )

    def ask() -> tuple[Trial, Params] | None:
        try:
            trial = study.ask()
        except StudyFinished:
            return None
        return trial, trial.point

    def tell(trial: Trial, metrics: Metrics | None) -> None:
        if metrics is None:
            study.fail(trial, "the benchmark problem failed")
        else:
            study.tell(trial, metrics)

    with study:
        run.in_rounds(ask, tell, workers)
        if problem.noise:
            result = study.result()
            run.recommendation = result.x
            if result.interval and (truth := run.measure(result.x)):
                run.notes["covered"] = float(result.interval[0] <= truth["value"] <= result.interval[1])
        if information := study.events("information"):
            run.notes |= {"bits": information[-1].data["bits"], "condensations": len(information)}
        guards = [event.data for event in study.events("guard") if event.data["guard"] == "hallucination"]
        if checks := sum(guard["checks"] for guard in guards):
            run.notes["guarded"] = sum(guard["count"] for guard in guards) / checks
        if run.llm:
            account(run, study)
            for source in study.result(estimate=False).advice:
                run.notes |= {"advised": source.evaluations, "advised_wins": source.wins}

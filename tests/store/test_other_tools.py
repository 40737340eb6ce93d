"""The tables of other optimisers and trackers: their headings, and their words for a trial's state."""

import pytest

from gasbfo import Choice, Float, Int, Study


@pytest.fixture
def study():
    return Study({"x": Float(0, 9)}, objectives={"loss": "min"})


def outcomes(study):
    return [(trial.point["x"], trial.state, trial.value) for trial in study.trials]


@pytest.mark.parametrize("heading", ["state", "State", "status", "trial_status"])
@pytest.mark.parametrize(
    ("words", "state"),
    [
        ("COMPLETE COMPLETED FINISHED TERMINATED ok TrialState.COMPLETE StatusType.SUCCESS \uff2f\uff2b", "complete"),
        ("PRUNED FAIL FAILED ERROR crashed KILLED EARLY_STOPPED TIMEOUT TrialState.PRUNED", "failed"),
        ("RUNNING PENDING WAITING SCHEDULED PAUSED CANDIDATE STAGED InProgress", "pending"),
        ("ABANDONED CANCELLED+", None),
    ],
)
def test_states_are_read_as_other_tools_mean_them(study, imported, heading, words, state):
    words = words.split()
    text = f"x,loss,{heading}\n" + "".join(f"{x},0.5,{word}\n" for x, word in enumerate(words))
    expected = [(x, state, 0.5 if state == "complete" else None) for x in range(len(words)) if state]
    for _ in range(2):
        imported(study, text)
        assert outcomes(study) == expected


def test_a_failure_says_what_was_seen_whatever_is_in_its_cell(study, imported):
    imported(study, "x,loss,state\n1,0.1,PRUNED\n2,None,FAIL\n3,0.1,failed (leak)\n")
    assert [trial.message for trial in study.trials] == ["PRUNED", "FAIL", "failed (leak)"]


def test_a_running_trial_gets_its_result_from_a_later_file(study, imported):
    assert "Row 2: its numbers wait" in str(imported(study, "x,loss,state\n1,0.9,RUNNING\n"))
    assert imported(study, "x,loss,state\n1,0.4,COMPLETE\n").told == [0]


def test_a_result_may_be_filled_in_beside_our_own_pending(study, imported):
    study.begin({"x": 1})
    assert imported(study, "trial,x,loss,state\n0,1,0.4,pending\n").told == [0]


def test_an_unknown_state_is_refused_unless_the_column_means_something_else(study, imported):
    with pytest.raises(ValueError, match=r"Row 3, column 'state'.*'ZOMBIE'"):
        imported(study, "x,loss,state\n1,2,COMPLETE\n2,1,ZOMBIE\n")
    imported(study, "x,loss,state\n1,2,solid\n")
    assert study.best.message == "state: solid"


def test_a_result_whose_state_has_changed_is_known_and_can_be_corrected(study, imported):
    imported(study, "x,loss\n1,0.1\n2,0.2\n3,0.3\n4,0.4\n")
    text = "x,loss,state\n1,0.1,PRUNED\n2,0.2,RUNNING\n3,0.3,FAIL\n4,0.4,COMPLETE\n"
    report = imported(study, text)
    assert len(report.known) == len(study.trials) == 4 and "Row 2 and 2 more" in str(report)
    assert sorted(imported(study, text, correct=True).corrected) == [0, 1, 2]
    assert len(imported(study, text).known) == len(study.trials) == 4 and study.best.value == 0.4


@pytest.mark.parametrize("cell", ["True", "FALSE", "yes", "NA", "<NA>", "None", "null", "#N/A", "-", "?", "<0.1", "."])
def test_a_flag_or_a_marker_is_no_result(study, imported, cell):
    with pytest.raises(ValueError, match="Row 2, column 'loss'"):
        imported(study, f"x,loss\n1,{cell}\n")


@pytest.mark.parametrize("cell", ["NaN", "-nan", "Infinity", "-inf", "1e999"])
def test_what_is_not_finite_is_a_failure(study, imported, cell):
    imported(study, f"x,loss\n1,{cell}\n")
    assert outcomes(study) == [(1, "failed", None)]


@pytest.mark.parametrize(
    "text",
    [
        ",number,value,params_x,state\n0,0,0.5,1,COMPLETE\n",
        ",number,values_loss,params_x,user_attrs_who,state\n0,0,0.5,1,Ann,COMPLETE\n",
        "trial_index,arm_name,trial_status,generation_node,loss,x\n0,0_0,COMPLETED,Sobol,0.5,1\n",
        "trial_id,loss,done,training_iteration,config/x,logdir\n3f2_00000,0.5,False,1,1,/ray\n",
        "run_id,status,metrics.loss,params.x,tags.mlflow.user\nab12,FINISHED,0.5,1,ann\n",
        '"Name","State","Notes","Runtime","x","loss"\n"fine-sun-1","finished","-","12","1","0.5"\n',
        "x,loss,user_attrs_loss\n1,0.5,7\n",
        "name,config.x,summary.loss\nrun,1,0.5\n",
        ",mean_fit_time,param_x,params,mean_test_loss,rank_test_loss\n0,0.1,1,\"{'x': 1}\",0.5,1\n",
    ],
)
def test_other_tools_headings_and_numbers(study, imported, text):
    waiting = study.begin({"x": 8})
    assert imported(study, text).added == [1]
    assert outcomes(study)[1] == (1, "complete", 0.5) and study.pending == [waiting]


def test_a_tools_own_columns_do_not_stand_for_parameters_of_the_same_name(imported):
    study = Study({"duration": Float(0, 9), "number": Int(0, 9), "state": Choice(["hot", "cold"])})
    header = "number,value,duration,params_duration,params_number,params_state,state\n"
    imported(study, header + "0,1,0 days 00:00:01,2.5,7,hot,PRUNED\n")
    assert (study.trials[0].point, study.trials[0].state) == ({"duration": 2.5, "number": 7, "state": "hot"}, "failed")


@pytest.mark.needs(module="optuna")
@pytest.mark.parametrize("multi_index", [False, True])
def test_optunas_own_table(tmp_path, multi_index):
    import optuna

    def objective(trial):
        x = trial.suggest_float("x", 0, 9)
        if trial.number == 1:
            raise ArithmeticError  # before it has all of its parameters
        trial.suggest_categorical("depth", [None, 3])
        trial.report(-100, step=0)
        if trial.number == 2:
            raise optuna.TrialPruned
        return float("nan") if trial.number == 3 else x

    theirs = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    theirs.optimize(objective, n_trials=7, catch=ArithmeticError)
    theirs.ask().suggest_float("x", 0, 9)
    theirs.enqueue_trial({"x": 1})
    theirs.trials_dataframe(multi_index=multi_index).to_csv(tmp_path / "optuna.csv")
    study = Study({"x": Float(0, 9), "depth": Choice([None, 3])})
    study.import_table(tmp_path / "optuna.csv")
    complete = [(trial.point, trial.value) for trial in study.trials if trial.state == "complete"]
    assert complete == [(trial.params, trial.value) for trial in theirs.trials if trial.state.name == "COMPLETE"]
    assert [trial.state for trial in study.trials].count("failed") == 3
    count = len(study.trials)
    study.import_table(tmp_path / "optuna.csv")
    assert len(study.trials) == count


def test_unnamed_objectives_are_taken_in_order_and_said_to_be(imported):
    study = Study({"x": Float(0, 9), "y": Float(0, 9)}, objectives={"drag": "min", "lift": "max"})
    report = imported(study, "values_0,values_1,params_x,params_y,state\n1,2,3,4,COMPLETE\n,,3,,FAIL\n,,,,FAIL\n")
    assert [trial.metrics for trial in study.trials] == [{"drag": 1, "lift": 2}]
    assert "'values_1' was read as lift" in str(report) and "Row 3 and 1 more: left out" in str(report)


def test_a_score_is_never_minimised_and_a_missing_one_is_a_failed_fit(imported):
    text = "param_x,mean_test_score\n1,0.9\n2,\n"
    with pytest.raises(ValueError, match="no column 'value'"):
        imported(Study({"x": Float(0, 9)}), text)
    study = Study({"x": Float(0, 9)}, objectives="max")
    imported(study, text)
    assert outcomes(study) == [(1, "complete", 0.9), (2, "failed", None)]

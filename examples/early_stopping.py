"""Tune a neural network that is trained epoch by epoch, and race Optuna's TPE with each of its pruners.

Every method gets the same space, training code and seconds on the wall clock, its own thinking included. Only a
training that ran all of its epochs in that time counts. Needs the `sklearn` and `optuna` extras, and a quiet machine.
"""

import argparse
import math
import pickle
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import gasbfo

SPACE = {
    "learning_rate_init": gasbfo.Float(1e-5, 1, log=True),
    "alpha": gasbfo.Float(1e-6, 10, log=True),
    "beta_1": gasbfo.Float(0, 0.99),
    "beta_2": gasbfo.Float(0.5, 0.9999),
    "pixel_noise": gasbfo.Float(0, 0.6, note="added to the training images"),
    "pixel_dropout": gasbfo.Float(0, 0.6),
    "activation": gasbfo.Choice(["relu", "tanh", "logistic"]),
}
NETWORK = {"hidden_layer_sizes": (128, 128), "batch_size": 64}  # fixed, so that every epoch takes about as long
SMALLEST_CHANCE = 1e-7  # keeps the log-loss finite

images, digits = load_digits(return_X_y=True)
x_train, x_valid, y_train, y_valid = train_test_split(np.float32(images / 16), digits, test_size=0.4, random_state=0)


class Trainer:
    """Trains networks, and keeps the losses of those that were finished in time."""

    def __init__(self, epochs, seconds, folder):
        self.epochs, self.seconds, self.folder = epochs, seconds, Path(folder)
        self.deadline = time.perf_counter() + seconds
        self.started, self.losses = 0, []

    def train(self, params, report):
        """The validation log-loss and the saved model. `report(loss, epoch)` raises to stop the training."""
        self.started += 1
        options, rng = dict(params), np.random.default_rng(0)
        noise, dropout = options.pop("pixel_noise"), options.pop("pixel_dropout")
        model = MLPClassifier(random_state=np.random.RandomState(0), **NETWORK, **options)
        for epoch in range(1, self.epochs + 1):
            kept = rng.random(x_train.shape) >= dropout
            noisy = kept * x_train / (1 - dropout) + noise * rng.standard_normal(x_train.shape)
            model.partial_fit(np.float32(noisy), y_train, classes=range(10))
            chances = model.predict_proba(x_valid)[np.arange(len(y_valid)), y_valid]
            loss = float(-np.log(chances.clip(SMALLEST_CHANCE)).mean())
            if epoch < self.epochs:
                report(loss, epoch)
        checkpoint = self.folder / f"network-{self.started}.pickle"
        checkpoint.write_bytes(pickle.dumps(model))
        if time.perf_counter() <= self.deadline:
            self.losses.append(loss)
        return loss, checkpoint


def with_gasbfo(trainer, seed, budget=None):
    def objective(params):
        trial = gasbfo.current_trial()
        loss, checkpoint = trainer.train(params, trial.report)
        trial.note(checkpoint=checkpoint)
        return loss

    return gasbfo.minimize(
        objective, SPACE, budget, steps=trainer.epochs, max_time=trainer.seconds, seed=seed, progress=False
    )


def with_optuna(pruner, trainer, seed):
    def suggest(trial, name, parameter):
        if isinstance(parameter, gasbfo.Choice):
            return trial.suggest_categorical(name, parameter.choices)
        return trial.suggest_float(name, parameter.low, parameter.high, log=parameter.log)

    def objective(trial):
        def report(loss, epoch):
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        return trainer.train({name: suggest(trial, name, each) for name, each in SPACE.items()}, report)[0]

    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(sampler=sampler, pruner=pruner(), study_name=f"seed {seed}")  # Hyperband hashes it
    study.optimize(objective, timeout=trainer.seconds, catch=ValueError)  # raised for weights that overflow


def race(epochs, seconds, seeds, folder):
    """Each method's trainers, one for each seed. The methods take turns, so that a busy spell hits them alike."""
    methods = {
        "gasbfo": with_gasbfo,
        "TPE, median": partial(with_optuna, optuna.pruners.MedianPruner),
        "TPE, successive halving": partial(with_optuna, optuna.pruners.SuccessiveHalvingPruner),
        "TPE, Hyperband": partial(with_optuna, partial(optuna.pruners.HyperbandPruner, max_resource=epochs)),
    }
    trainers = {name: [] for name in methods}
    for seed in range(seeds):
        for name, method in methods.items():
            trainers[name].append(Trainer(epochs, seconds, folder))
            method(trainers[name][-1], seed)
    return trainers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10, help="for each method and seed")
    parser.add_argument("--epochs", type=int, default=32, help="of a full training")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        # A short run shows the result, and loads our libraries before any clock starts, as Optuna's are.
        result = with_gasbfo(Trainer(args.epochs, 600, folder), seed=1000, budget=3)
        network = pickle.loads(Path(result.best.notes["checkpoint"]).read_bytes())
        print(f"{result}\nThe network in its checkpoint reads {network.score(x_valid, y_valid):.1%} of the digits.\n")
        trainers = race(args.epochs, args.seconds, args.seeds, folder)

    print(f"The best validation log-loss after {args.seconds:g} s")
    print(f"{'':24}{'median':>8}{'trials':>8}{'in full':>8}   by seed")
    for name, runs in trainers.items():
        best = [min(run.losses, default=math.inf) for run in runs]
        started, full = statistics.mean(run.started for run in runs), statistics.mean(len(run.losses) for run in runs)
        by_seed = " ".join(f"{loss:.4f}" for loss in best)
        print(f"{name:24}{statistics.median(best):8.4f}{started:8.0f}{full:8.0f}   {by_seed}")


if __name__ == "__main__":
    main()

"""scikit-learn: its compiled stochastic descent where that applies, else its MLP."""

from collections.abc import Iterator
from typing import Any

from peer import Form
from peer_rows import MOST_PYTHON_STEPS, encodings
from workloads import LEARNING_RATE, Workload

SOLVERS: dict[str, dict[str, object]] = {
    "sgd": {"solver": "sgd", "momentum": 0},
    "momentum": {"solver": "sgd", "nesterovs_momentum": False},
    "nag": {"solver": "sgd"},
    "adam": {"solver": "adam"},
}
ACTIVATIONS = {"relu": "relu", "tanh": "tanh", "sigmoid": "logistic"}
STOCHASTIC_LOSSES = {
    "mse": {"loss": "squared_error"},
    "mae": {"loss": "epsilon_insensitive", "epsilon": 0},
    "huber": {"loss": "huber", "epsilon": 1},
    "cross_entropy": {"loss": "log_loss"},
}


def is_stochastic(workload: Workload) -> bool:
    linear = not workload.hidden and workload.outputs == 1
    return linear and workload.batch == 1 and workload.optimizer == "sgd"


def can_train(workload: Workload) -> bool:
    return not (workload.dropout or workload.clip_norm) and (
        is_stochastic(workload)
        or workload.optimizer in SOLVERS
        and workload.activation in ACTIVATIONS
        and workload.loss in ("mse", "cross_entropy")
    )


def estimator(workload: Workload) -> Any:
    from sklearn import linear_model, neural_network

    if is_stochastic(workload):
        kind = linear_model.SGDClassifier if workload.classes else linear_model.SGDRegressor
        loss = STOCHASTIC_LOSSES[workload.loss]
        return kind(penalty=None, learning_rate="constant", eta0=LEARNING_RATE, **loss)
    kind = neural_network.MLPClassifier if workload.classes else neural_network.MLPRegressor
    return kind(
        hidden_layer_sizes=workload.hidden,
        activation=ACTIVATIONS[workload.activation],
        alpha=0,
        batch_size=workload.batch_rows,
        learning_rate_init=LEARNING_RATE,
        shuffle=bool(workload.batch),
        **SOLVERS[workload.optimizer],
    )


def forms(task: dict[str, Any]) -> Iterator[Form]:
    import sklearn

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    stochastic = is_stochastic(Workload(**task["workload"]))
    rows = next(encodings(task, None if stochastic else MOST_PYTHON_STEPS))
    workload, count = rows.workload, rows.workload.train_rows
    model = estimator(workload)
    classes = {"classes": range(workload.classes)} if workload.classes else {}

    def run() -> None:
        model.partial_fit(rows.dense[:count], rows.target[:count], **classes)
        if workload.validation:
            model.predict(rows.dense[count:])

    yield Form(rows.form_name(type(model).__name__), run, rows.scale)

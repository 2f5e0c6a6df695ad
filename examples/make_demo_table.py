"""Run a model search on Fashion-MNIST and write the table that `riskcert demo` certifies.

Needs scikit-learn and Debian's `dataset-fashion-mnist` (Zalando Research, MIT licence):

    python examples/make_demo_table.py src/riskcert/data/fashion-search.csv
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

TRAINING_IMAGES = 20_000
EVALUATION_IMAGES = 2_000


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    images = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28 * 28)
    return pixels.astype(np.float32) / 255, np.frombuffer(labels, np.uint8, offset=8)


def candidates() -> dict:
    """The whole list is fixed here, before any evaluation image is scored."""
    models = {}
    for c in (0.01, 0.1, 1, 10):
        models[f"logistic-C{c}"] = LogisticRegression(C=c, max_iter=2000)
    for k in (1, 3, 5, 9, 15, 25):
        models[f"knn-{k}"] = KNeighborsClassifier(k, weights="distance")
    for leaf in (1, 2, 4, 8):
        models[f"trees-leaf{leaf}"] = ExtraTreesClassifier(
            200, min_samples_leaf=leaf, random_state=0
        )
    for c in (1, 3, 10, 30):
        for gamma in (0.005, 0.01, 0.02, 0.04):
            models[f"svm-C{c}-gamma{gamma}"] = SVC(C=c, gamma=gamma)
    for width in (32, 64, 128, 256, 512):
        for decay in (0.0001, 0.1):
            models[f"mlp-{width}-decay{decay}"] = MLPClassifier(
                (width,), alpha=decay, early_stopping=True, random_state=0
            )
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    arguments = parser.parse_args()

    train_x, train_y = (part[:TRAINING_IMAGES] for part in read_split(arguments.data, "train"))
    test_x, test_y = read_split(arguments.data, "t10k")
    features = PCA(80, random_state=0).fit(train_x)
    train_x, test_x = features.transform(train_x), features.transform(test_x)
    shown = np.zeros(len(test_y), bool)
    shown[np.random.default_rng(0).choice(len(test_y), EVALUATION_IMAGES, replace=False)] = True

    table = {"example_id": np.flatnonzero(shown)}
    for name, model in candidates().items():
        correct = model.fit(train_x, train_y).predict(test_x) == test_y
        table[name] = correct[shown].astype(np.int8)
        print(f"{name:24} table {correct[shown].mean():.4f}  others {correct[~shown].mean():.4f}")
    pl.DataFrame(table).write_csv(arguments.out)


if __name__ == "__main__":
    main()

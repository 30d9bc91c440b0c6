"""Generated tables, kept on disk between runs."""

import gzip
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from workloads import Workload

if TYPE_CHECKING:
    import polars as pl

Array = Any
UPLOAD_FORMATS = ("csv", "csv.gz", "csv.zst", "csv.zip", "json", "jsonl", "libsvm", "npy")


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        unfinished = path.with_name("unfinished-" + path.name)
        write(unfinished)
        unfinished.rename(path)
    return path


def learnable_rows(workload: Workload) -> Array:
    """The numbers, each category's level, and a target that depends on the numbers."""
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((workload.rows, workload.numbers), np.float32)
    levels = [rng.integers(count, size=workload.rows) for count in workload.levels]
    slopes = rng.standard_normal((workload.numbers, workload.classes or 1), np.float32)
    scores = numbers @ slopes / workload.numbers**0.5
    scores += 0.3 * rng.standard_normal(scores.shape)
    target = scores.argmax(axis=1) if workload.classes else scores[:, 0]
    return np.column_stack([numbers, *(np.float32(column) for column in (*levels, target))])


def training_matrix(cache: Path, workload: Workload) -> Path:
    shape = [workload.rows, workload.numbers, *workload.levels, workload.classes]
    path = cache / f"train-{'-'.join(map(str, shape))}.npy"
    return cached(path, lambda out: np.save(out, learnable_rows(workload)))


def training_csv(cache: Path, workload: Workload) -> Path:
    matrix = training_matrix(cache, workload)

    def write(out: Path) -> None:
        import polars as pl

        frame = pl.from_numpy(np.load(matrix))
        categories = frame.columns[workload.numbers : -1]
        spelled = ("level" + pl.col(categories).cast(pl.Int32).cast(pl.String)).name.keep()
        frame.with_columns(spelled).write_csv(out)

    return cached(matrix.with_suffix(".csv"), write)


def training_file(cache: Path, workload: Workload) -> Path:
    return (training_csv if workload.levels else training_matrix)(cache, workload)


def sparse_file(cache: Path, rows: int, columns: int, entries: int) -> Path:
    """LIBSVM rows with `entries` set, one in each equal stretch of the columns."""

    def write(out: Path) -> None:
        rng = np.random.default_rng(0)
        stretch = columns // entries
        indices = 1 + np.arange(entries) * stretch + rng.integers(stretch, size=(rows, entries))
        labels = rng.standard_normal(columns + 1)[indices].sum(axis=1) > 0
        np.savetxt(out, np.column_stack([labels, indices]), fmt="%d" + " %d:1" * entries)

    return cached(cache / f"sparse-{rows}-{columns}-{entries}.libsvm", write)


def mixed_frame(rows: int) -> "pl.DataFrame":
    """16 numbers and 4 categories: about 163 bytes a row as CSV."""
    import polars as pl

    rng = np.random.default_rng(0)
    columns = {f"x{i}": (rng.standard_normal(rows) * 100).round(4) for i in range(16)}
    for i, count in enumerate((3, 12, 100, 1000)):
        columns[f"c{i}"] = np.array([f"kind{k}" for k in range(count)])[rng.choice(count, rows)]
    return pl.DataFrame(columns)


def write_upload(cache: Path, rows: int, file_format: str, out: Path) -> None:
    import polars as pl
    import zstandard

    if file_format.startswith("csv."):
        text = upload_file(cache, rows, "csv").read_bytes()
        if file_format == "csv.gz":
            out.write_bytes(gzip.compress(text, compresslevel=1))
        elif file_format == "csv.zst":
            out.write_bytes(zstandard.compress(text))
        else:
            with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr("table.csv", text)
        return
    frame = mixed_frame(rows)
    numbers = frame.select(pl.col(pl.Float64))
    if file_format == "npy":
        np.save(out, numbers.to_numpy(order="c"))
    elif file_format == "libsvm":
        pairs = [pl.format(f"{i}:{{}}", name).alias(name) for i, name in enumerate(numbers.columns)]
        numbers.select("x0", *pairs[1:]).write_csv(out, separator=" ", include_header=False)
    else:
        writers = {"csv": frame.write_csv, "json": frame.write_json, "jsonl": frame.write_ndjson}
        writers[file_format](out)


def upload_file(cache: Path, rows: int, file_format: str) -> Path:
    path = cache / f"upload-{rows}.{file_format}"
    return cached(path, lambda out: write_upload(cache, rows, file_format, out))


def repeated_csv(source: Path, size: int) -> Path:
    """The rows of `source` over and over, up to at least `size` bytes."""

    def write(out: Path) -> None:
        shutil.copyfile(source, out)
        rows = source.read_bytes().partition(b"\n")[2]
        with out.open("ab") as file:
            while file.tell() < size:
                file.write(rows)

    return cached(source.with_name(f"repeated-{size}.csv"), write)


def fashion_mnist(cache: Path, folder: Path) -> Path:
    """The 60,000 training images, each followed by its label."""

    def read(name: str, header: int) -> Array:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    def write(out: Path) -> None:
        images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
        np.save(out, np.column_stack([images, read("train-labels-idx1-ubyte.gz", 8)]))

    return cached(cache / "fashion-mnist.npy", write)

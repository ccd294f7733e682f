"""Sketches as stored data: reading files, memory, merging and comparing."""

import os
import subprocess
import tempfile
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import sketchmix
from common import COMMAND, header, row, run_parts, timed

PIECE = 1_000_000


def table(count: int) -> pa.Table:
    rows = datasets.ckm(0).draw(count, 0)
    return pa.table({f"x{index}": column for index, column in enumerate(rows.T)})


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stderr


def csv() -> None:
    header("3e6 rows, 10 columns", "`sketch`", "pyarrow's `read_csv`")
    with tempfile.TemporaryDirectory() as folder:
        full = table(3 * PIECE)
        for name, contents in {
            "full precision": full,
            "four decimals": pa.table({name: np.round(full[name], 4) for name in full.column_names}),
        }.items():
            pyarrow.csv.write_csv(contents, file := f"{folder}/rows.csv")
            row(
                name,
                timed(lambda file=file: shell(f"{COMMAND} sketch {file} -k 10 -o {folder}/out.sketch"), 5)[0],
                timed(lambda file=file: pyarrow.csv.read_csv(file), 5)[0],
            )


def write(path: Path, piece: pa.Table, repeats: int) -> None:
    if path.suffix == ".npy":
        values = np.column_stack(piece.columns)
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": (repeats * PIECE, 10)}
            )
            for _ in range(repeats):
                file.write(values.tobytes())
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(piece, sink := pa.BufferOutputStream())
        names, body = sink.getvalue().to_pybytes().split(b"\n", 1)
        with path.open("wb") as file:
            file.writelines([names + b"\n", *[body] * repeats])
    else:
        opened = pyarrow.parquet.ParquetWriter if path.suffix == ".parquet" else pa.ipc.new_file
        with opened(str(path), piece.schema) as writer:
            for _ in range(repeats):
                writer.write_table(piece)


def memory() -> None:
    piece = table(PIECE)
    piece = pa.table({name: np.round(piece[name], 2).astype(np.float32) for name in piece.column_names})
    header("`fit`, 10 columns", "1e6 rows", "1e7 rows", "1e8 rows")
    with tempfile.TemporaryDirectory() as folder:
        results: dict[str, list[str]] = {}
        for repeats in (1, 10, 100):
            for suffix in ("csv", "npy", "parquet", "arrow"):
                write(file := Path(folder) / f"rows.{suffix}", piece, repeats)
                # Writing the file back to disk would otherwise compete for the cores.
                os.sync()
                fit = f"/usr/bin/time -f '%e s, %M' {COMMAND} fit -k 10 -o {folder}/model.json"
                for name, command in [(suffix, f"{fit} {file}"), ("csv through a pipe", f"cat {file} | {fit} -")][
                    : 2 if suffix == "csv" else 1
                ]:
                    seconds, kilobytes = shell(command).splitlines()[-1].split(", ")
                    results.setdefault(name, []).append(f"{seconds}, {int(kilobytes) // 1024} MB")
                file.unlink()
        for name, cells in results.items():
            row(name, *cells)


def algebra() -> None:
    def gap(first: sketchmix.Sketch, second: sketchmix.Sketch) -> str:
        one, other = first.info(values=True), second.info(values=True)
        return f"{max(np.abs(np.subtract(one[part], other[part])).max() for part in ('real', 'imag')):.0e}"

    rows = datasets.ckm(0).draw(365 * 3000, 0)
    plan = sketchmix.plan(rows, 10)
    header("check", "result")
    for name, values in {"distinct rows": rows, "three repeated rows": np.repeat(rows[:3], 300_000, axis=0)}.items():
        shards = [sketchmix.sketch(part, plan=plan) for part in np.array_split(values, 64)]
        row(
            f"64 shards in random order against one pass, {name}",
            gap(sum(np.random.default_rng(0).permutation(shards)), sketchmix.sketch(values, plan=plan)),
        )
    row("(A + B) − B against A", gap(shards[0] + shards[40] - shards[40], shards[0]))
    with tempfile.TemporaryDirectory() as folder:
        for day, part in enumerate(np.split(rows, 365)):
            sketchmix.sketch(part, plan=plan).save(f"{folder}/{day}.sketch")
        row(
            "merging 365 files and decoding k = 10",
            f"{timed(lambda: shell(f'{COMMAND} decode {folder} -k 10'), 3)[0]:.2f} s",
        )


def drift() -> None:
    header(
        "1e5 rows each, level 0.05",
        "same distribution: flagged of 200",
        "0.05 sd shift: flagged of 20",
        "and that column named",
    )
    for name in ["ckm", "pixels", "flights"]:
        rows = datasets.ckm(0).draw(PIECE, 0) if name == "ckm" else datasets.load(name)
        plan, random = sketchmix.plan(rows, 10), np.random.default_rng(0)
        shift = 0.05 * rows.std(0) * (np.arange(rows.shape[1]) == 1)

        def draw(
            offset: object = 0,
            rows: datasets.Array = rows,
            plan: sketchmix.Sketch = plan,
            random: np.random.Generator = random,
        ) -> sketchmix.Sketch:
            return sketchmix.sketch(rows[random.integers(len(rows), size=100_000)] + offset, plan=plan)

        shifted = [draw().compare(draw(shift)) for _ in range(20)]
        row(
            name,
            sum(draw().compare(draw()).differs for _ in range(200)),
            sum(result.differs for result in shifted),
            sum(result.moved[:1] == ["x1"] for result in shifted),
        )


if __name__ == "__main__":
    run_parts(csv, memory, algebra, drift)

"""Prints the calibration table of docs/simulator.md."""

from sim.calibration.cases import CASES, modelled_us

COLUMNS = ("task", "vector", "mte2", "mte3", "scalar")


def main() -> None:
    print("Modelled / published time in us, and the model's error.\n")
    print("| Case | Work | Cores | Role | Task | Vector | MTE2 | MTE3 | Scalar |")
    print("|---" * (4 + len(COLUMNS)) + "|")
    for case in CASES:
        modelled = modelled_us(case)
        times = dict.fromkeys(COLUMNS, "")
        for column, published in case.published_us.items():
            error = modelled[column] / published - 1
            times[column] = f"{modelled[column]:.1f} / {published:.1f} ({error:+.0%})"
        role = "fit" if case.fitted else "check"
        cells = (case.name, case.description, str(case.cores), role, *times.values())
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

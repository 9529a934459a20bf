"""`mloz predict`."""

from mloz.cli import options
from mloz.cli.console import out, progress_bar
from mloz.runtime.memory import DEFAULT_MEMORY


def predict(
    coefficients: options.CoefficientFile,
    files: options.Files,
    output: options.OutputFile,
    engine: options.Engine = None,
    period: options.Period = None,
    temperature: options.Temperature = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
    memory: options.Memory = DEFAULT_MEMORY,
) -> None:
    """Predict ozone from temperature files."""
    from mloz.coefficients import load

    with progress_bar("Predicting") as progress:
        result = load(coefficients).predict(
            files,
            output,
            engine=engine,
            memory=memory,
            progress=progress,
            period=period,
            temperature=temperature,
            grid=grid,
            stamp=stamp,
        )
    shape = ", ".join(f"{dim} {size:,}" for dim, size in result["o3"].sizes.items())
    out.print(f"Wrote o3 ({shape}) to {output}")

"""What all the benchmarks share: running programs, and the form of a result."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent


class Failure(Exception):
    """A program failed or gave a wrong result."""


@dataclass(frozen=True)
class Setup:
    """What the command line chose."""

    lanelift: Path
    work: Path
    targets: Sequence[str] = ()
    names: Sequence[str] = ()

    def wants(self, name: str) -> bool:
        return not self.names or name in self.names


@dataclass(frozen=True)
class Headline:
    """Lanelift's cost over its peer's: the geometric mean and the worst case, each with the most that it may be."""

    subject: str
    peer: str
    ratios: Sequence[float]
    mean_goal: float | None
    worst_goal: float | None


@dataclass(frozen=True)
class Result:
    """Markdown tables, by the name of their place in the manual, and what they add up to."""

    tables: dict[str, str]
    headlines: Sequence[Headline]


def call(*command: object, stdin: bytes = b"", cwd: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    words = list(map(str, command))
    with tempfile.TemporaryFile() as source:  # A pipe's short reads would make instruction counts vary.
        source.write(stdin)
        source.seek(0)
        try:
            done = subprocess.run(words, stdin=source, capture_output=True, cwd=cwd, timeout=1200, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(f"cannot run {words[0]}: {error}") from error
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise Failure(f"`{' '.join(words)}` ended with status {done.returncode}: {said[-2000:]}")
    return done


def cargo_build(package: Path, *flags: str, folder: str = "") -> Path:
    """Builds a package that is outside the workspace, and gives its target folder."""
    built = ROOT / "target" / (folder or package.name)
    call("cargo", "build", "--release", "--quiet", "--target-dir", built, *flags, cwd=package)
    return built


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rule = "|" + "---|" * text_columns + "--:|" * (len(heads) - text_columns)
    head, *body = ("| " + " | ".join(row) + " |" for row in [heads, *rows])
    return "\n".join([head, rule, *body])

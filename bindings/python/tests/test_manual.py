"""The README's examples, as an app that installed the package meets them."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

MISTAKES = """
import statekeep

events: statekeep.Log[dict[str, int]] = statekeep.open("app").log("events")
events.append({"n": "text"})  # type: ignore[dict-item]
events.append({"n": 1})["apended"]  # type: ignore[typeddict-item]
events.read(tail="3")  # type: ignore[call-overload]
"""


def test_the_examples_run_in_order_and_pass_mypy():
    readme = importlib.metadata.metadata("statekeep")["Description"]
    examples = re.findall(r"^```\w*\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
    assert len(examples) > 5
    for index, code in enumerate(examples):
        Path(f"example_{index}.py").write_text(code)
        command = [sys.executable, "-W", "error::UserWarning", f"example_{index}.py"]
        subprocess.run(command, check=True, timeout=120)
    Path("mistakes.py").write_text(MISTAKES)
    files = [file.name for file in Path().glob("*.py")]
    subprocess.run([sys.executable, "-m", "mypy", "--strict", *files], check=True)

"""The README's examples, as an app that installed the package meets them."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(os.environ["STATEKEEP_SOURCE"])
MISTAKES = """
import dataclasses
import statekeep

events: statekeep.Log[dict[str, int]] = statekeep.open("app").log("events")
events.append({"n": "text"})  # type: ignore[dict-item]
events.append({"n": 1})["apended"]  # type: ignore[typeddict-item]
events.read(tail="3")  # type: ignore[call-overload]

@dataclasses.dataclass
class Event:
    n: int

async def use(store: statekeep.aio.Store) -> int:
    log = store.log("events", Event)
    await log.append({"n": 1})  # type: ignore[arg-type]
    log.remove()  # type: ignore[unused-coroutine]
    await store.document("s").set("n")  # type: ignore[call-arg]
    (await store.document("s", Event).get()).m  # type: ignore[attr-defined]
    async with store.transaction() as tx:
        await tx.set(store.document("s"), "n", 1)
        await tx.unset(5, "n")  # type: ignore[arg-type]
    async for hit in store.search("text", limit=1):
        hit["log"] + 1  # type: ignore[operator]
    return sum([event.n async for event in log])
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


def blocks(page, kind):
    text = (SOURCE / f"docs/{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{kind}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def printed_by(code):
    command = [sys.executable, "-W", "error::UserWarning", "-c", code]
    return subprocess.check_output(command, text=True, timeout=120)


def test_the_analysis_examples_print_what_their_page_says():
    code = "".join(blocks("analysis", "python"))
    assert "duckdb" in code and "polars" in code
    assert printed_by(code) == "".join(blocks("analysis", "output"))


@pytest.mark.parametrize("page", ["tutorial", "from-dotenv", "from-json"])
def test_each_program_of_a_guide_prints_what_it_says(page):
    printed = [printed_by(code) for code in blocks(page, "python")]
    assert [text for text in printed if text] == blocks(page, "output") != []

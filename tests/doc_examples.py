"""The examples in the manual's pages. It imports no library, so a bare installation can use it.

Run as a program, it tries the README's examples as a user would, in the present folder.
"""

import io
import itertools
import re
import shlex
import subprocess
import sysconfig
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r"^( *)(```+|~~~+)(\w*)[^\n]*\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
SHELL = ("sh", "")


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page, *languages):
    """Each block of code, with its output: the text block that comes next, if one does."""
    blocks = [(kind, textwrap.dedent(code)) for *_, kind, code in FENCE.findall(text_of(page))]
    pairs = itertools.pairwise([*blocks, ("end", "")])
    return [
        (code, shown if after == "text" else None)
        for (kind, code), (after, shown) in pairs
        if kind in languages
    ]


def commands_in(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def assert_shown(printed, shown):
    # The number of passes can differ with a processor's rounding.
    same = shown is None or re.sub(r"\d+ passes", "", printed) == re.sub(r"\d+ passes", "", shown)
    assert same, f"The page shows\n{shown}\nbut the example prints\n{printed}"


def run_python(page):
    """Runs the page's examples in order, and gives the names that they define."""
    names = {}
    for code, shown in examples(page, "python"):
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, page.name, "exec"), names)
        assert_shown(printed.getvalue(), shown)
    return names


def run_installed_commands(page):
    """Those of `likely`, each in a process of its own. The others are for a clone."""
    program, count = Path(sysconfig.get_path("scripts"), "likely"), 0
    for code, shown in examples(page, *SHELL):
        commands = [[program, *words[1:]] for words in commands_in(code) if words[0] == "likely"]
        printed = [subprocess.check_output(command, encoding="utf-8") for command in commands]
        assert_shown("".join(printed), shown)
        count += len(commands)
    assert count, f"{page.name} has no commands."


if __name__ == "__main__":
    run_python(ROOT / "README.md")
    run_installed_commands(ROOT / "README.md")

"""Presses Tab in real shells, on a terminal, and looks at the words that result."""

import os
import pty
import re
import select
import shutil
import signal
import unittest

from support.manual import PROGRAM, Case

FEM = "problem: fem\nboundary: [{group: a}, {group: b}]\nprobes: {tip: [0, 0], '$(touch x)': [1, 1]}\n"

# What is typed, and the words after it. Ctrl-B moves the cursor back.
CASES = {
    "ch\tX": "check|X",
    "compl\tz\t": "completion|zsh",
    "init sph\t": "init|spherical_kde",
    "run --th\t2 --q\t": "run|--threads|2|--quiet",
    "run --space o\t": "run|--space|openmp",
    "run --space=c\t": "run|--space=cuda",
    "run pla\t": "run|plate.yaml",
    "run be\t": "run|beam.inp",
    "run gi\t": "run|girder.inp.gz",
    "run m\t\t": "run|my runs/gp.yaml",
    "run my\\ runs/g\t": "run|my runs/gp.yaml",
    "run plate.yaml --output pl\t": "run|plate.yaml|--output|pl",
    "run plate.yaml --output m\tX": "run|plate.yaml|--output|my runs/X",
    "run plate.yaml --set sol\tpreco\ta\tX": "run|plate.yaml|--set|solver.preconditioner=amg|X",
    "run plate.yaml --set=ph\tel\t": "run|plate.yaml|--set=physics=elasticity",
    "run plate.yaml --set 'ph\the\t": "run|plate.yaml|--set|physics=heat",
    "run plate.yaml --set mesh.fi\tplate.m\t": "run|plate.yaml|--set|mesh.file=plate.msh",
    "run plate.yaml --set boundary.1\text\tt\t": "run|plate.yaml|--set|boundary.1.exterior=true",
    "run plate.yaml --set probes.\t": "run|plate.yaml|--set|probes.tip",
    "run plate.yaml --set ker\t": "run|plate.yaml|--set|ker",
    "run --set ph plate.yaml" + "\x02" * 11 + "\t": "run|--set|physics=|plate.yaml",
    "run 'my runs/gp.yaml' --set ker\tsum.0.ty\tper\t": "run|my runs/gp.yaml|--set|kernel.sum.0.type=periodic",
    "run missing.yaml --set so\t": "run|missing.yaml|--set|so",
}


class Completion(Case):
    maxDiff = None

    def setUp(self) -> None:
        super().setUp()
        (self.folder / "plate.yaml").write_text(FEM)
        for name in ("plate.msh", "beam.inp", "girder.inp.gz"):
            (self.folder / name).touch()
        (self.folder / "my runs").mkdir()
        (self.folder / "my runs/gp.yaml").write_text("problem: GP\nkernel: {sum: [{type: linear}]}\n")

    def type_into(self, shell: list[str], setup: str) -> None:
        process, terminal = pty.fork()
        if process == 0:
            os.chdir(self.folder)
            path = os.path.dirname(PROGRAM) + ":" + os.environ["PATH"]
            own = {"PATH": path, "HOME": str(self.folder), "TERM": "dumb", "INPUTRC": "/dev/null"}
            os.execvpe(shell[0], shell, {**os.environ, **own})
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.waitpid, process, 0)
        self.addCleanup(os.kill, process, signal.SIGKILL)

        def enter(keys: str) -> str:
            os.write(terminal, keys.encode() + b"\n")
            shown = ""
            while not (match := re.search(r"<<(.*)>>.*READY", shown, re.S)):
                self.assertTrue(select.select([terminal], [], [], 20)[0], shown)
                shown += os.read(terminal, 4096).decode()
            return match[1]

        show = """show() { shift; local IFS='|'; printf '<%s>\\n' "<$*>"; }"""
        enter(f"PS1=REA'DY '; {setup}; {show}; show sheaf")
        results = {keys: enter(f"sheaf {keys}\x01show ") for keys in CASES}  # Ctrl-A goes to the start
        self.assertEqual({keys: words for keys, words in results.items() if words != CASES[keys]}, {})

    def test_bash(self) -> None:
        self.type_into(["bash", "--norc"], "source <(sheaf completion bash)")

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh(self) -> None:
        (self.folder / "_sheaf").write_text(self.succeed(PROGRAM, "completion", "zsh").stdout)
        self.type_into(["zsh", "-f"], "bindkey -e; fpath=(~ $fpath); autoload compinit; compinit -u -D")

    def test_keys_come_with_their_help(self) -> None:
        answer = self.succeed(PROGRAM, "complete", " sheaf run plate.yaml --set exec").stdout
        self.assertEqual(answer, "words\nexecution.\tWhere the run happens\n")


if __name__ == "__main__":
    unittest.main()

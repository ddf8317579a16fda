"""Installs and packs sheaf, moves it to a path with a space, and uses it from there."""

import os
import pathlib
import re
import shutil
import unittest

from package import six_problems
from support.manual import ROOT, Case, blocks, examples, problem_of

BUILD = pathlib.Path(os.environ["SHEAF_BUILD"])
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
CMAKE = CACHE["CMAKE_COMMAND"]


def files_in(prefix: pathlib.Path) -> dict[str, int]:
    return {str(p.relative_to(prefix)): p.lstat().st_size for p in prefix.rglob("*") if not p.is_dir()}


def library_guide_as_a_program() -> str:
    """Each snippet's includes go to the top, and the rest of it into a function that main calls."""
    includes, functions = ["#include <Kokkos_Core.hpp>"], []
    for block in blocks("cpp", "library.md"):
        includes += re.findall(r"^#include.*", block.text, re.M)
        body = re.sub(r"^#include.*", "", block.text, flags=re.M)
        functions.append(f'void snippet_{len(functions)}() {{\n#line {block.line} "{block.page}"\n{body}}}')
    calls = "".join(f"snippet_{k}();" for k in range(len(functions)))
    return "\n".join([*includes, *functions, f"int main() {{ Kokkos::ScopeGuard kokkos; {calls} }}\n"])


class Package(Case):
    def install(self) -> pathlib.Path:
        self.succeed(CMAKE, "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "moved here")

    def test_the_archive_is_the_installation_and_runs_every_example(self) -> None:
        self.succeed(CACHE["CMAKE_CPACK_COMMAND"], "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (archive,) = self.folder.glob("*.tar.gz")
        self.succeed(CMAKE, "-E", "tar", "xf", archive)
        prefix = (self.folder / archive.name.removesuffix(".tar.gz")).rename(self.folder / "unpacked here")
        installed = files_in(prefix)
        own = {name: size for name, size in installed.items() if "/sheaf/runtime/" not in name}
        self.assertEqual(own, files_in(self.install()))
        for name in "sheaf/sheaf.schema.json", "bash-completion/completions/sheaf", "zsh/site-functions/_sheaf":
            self.assertGreater(installed["share/" + name], 100)

        self.assertTrue((prefix / "share/doc/sheaf/docs/../inputs/fem/le10.yaml").exists(), "the pages link to it")

        (self.folder / "link").symlink_to(prefix / "bin/sheaf")
        shipped = examples(prefix / "share/sheaf/inputs")
        self.assertEqual([file.name for file in shipped], [file.name for file in examples()])
        for file in shipped:
            if problem_of(file.read_text()) == file.parent.name:  # studies, and their inputs, take minutes
                with self.subTest(file.name):
                    self.succeed("./link", "run", file, "--output", file.stem)
                    self.assertTrue((self.folder / file.stem / "report.html").exists())

        zones = next(prefix.glob("lib*/**/runtime/zoneinfo"))
        shutil.copy(zones / "Europe/London", zones / "OnlyCarried")
        check = ["./link", "check", prefix / "share/sheaf/inputs/tracks/vans.yaml"]
        environment = {name: value for name, value in os.environ.items() if name != "TZDIR"}
        self.succeed(*check, "--set", "data.time_zone=OnlyCarried", env=environment)
        self.assertIn("install tzdata", self.start(*check, env={**environment, "TZDIR": "/nowhere"}).stderr)

        searched = self.succeed("./link", "info", env={**os.environ, "LD_DEBUG": "libs"}).stderr
        from_system = re.findall(rf"calling init: (?!{re.escape(str(prefix))}).*/lib([^/\s]+?)\.so", searched)
        self.assertIn("c", from_system)
        if CACHE["SHEAF_ENABLE_CUDA"] == "OFF":
            self.assertLessEqual(set(from_system), {"c", "m", "mvec", "resolv", "stdc++", "gcc_s"})
        scripts = [file.read_text() for file in prefix.rglob("*.cmake")]
        for place in ROOT, BUILD:
            self.assertFalse(any(f"{place}/" in text for text in [searched, *scripts]), f"it needs {place}")

    def test_an_outside_project_builds_the_example_and_the_library_guide(self) -> None:
        prefix = self.install()
        project = shutil.copytree(ROOT / "tests/package", self.folder / "project")
        self.assertGreaterEqual(len(blocks("cpp", "library.md")), 2)
        (project / "guide.cpp").write_text(library_guide_as_a_program())
        with open(project / "CMakeLists.txt", "a") as rules:
            rules.write("add_executable(app guide.cpp)\n" + blocks("cmake", "library.md")[0].text)

        same = ["CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM"]
        if not list(prefix.glob("lib*/**/sheaf/kokkos")):
            same += ["Kokkos_DIR", "KokkosKernels_DIR"]
        options = [f"-D{name}={CACHE[name]}" for name in same] + [f"-DCMAKE_PREFIX_PATH={prefix}"]
        self.succeed(CMAKE, "-S", project, "-B", "user", "-G", CACHE["CMAKE_GENERATOR"], *options)
        self.succeed(CMAKE, "--build", "user")
        self.assertIn("u in the middle = 1250", self.succeed("user/example", "x.mtx").stdout)
        self.succeed("user/app")
        six_problems.compare("user/six_problems", str(prefix / "bin/sheaf"), self.folder)


if __name__ == "__main__":
    unittest.main()

"""`sheaf schema` and `sheaf check` agree, by the judgement of a real validator."""

import json
import unittest

import jsonschema
import yaml

from support.manual import PROGRAM, Case, blocks, examples, problem_of


class Loader(yaml.SafeLoader):
    """Leaves dates as text, as editors do."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)

LINEAR = "problem: linear\nmatrix: {generate: {stencil: {grid: [5, 5]}}}\nrhs: {solution: ones}\n"
FEM = (
    "problem: fem\nmesh: {box: {size: [1, 1], cells: [2, 2]}}\n"
    "physics: poisson\nboundary: [{exterior: yes, value: 0}]\n"
)
GP = "problem: gp\ndata: {values: {1: [1, 2, 3], 2: [2, 1, 4]}, inputs: 1, target: 2}\n"
KDE = "problem: spherical_kde\ndata: {values: {latitude: [1, 20, 30], longitude: [5, 6, 70]}}\n"

RIGHT = [
    LINEAR.replace("linear", "Linear"),
    LINEAR + "solver: {preconditioner: AMG, tolerance: 1e-8, max_iterations: 1e3}",
    LINEAR + "solver: {tolerance: '1.5D-8', max_iterations: '1_000'}",
    LINEAR + "solver:\ninitial_guess:\noutput: {directory: 2026}",
    LINEAR.replace("{solution", "{file: , solution"),
    FEM + "source: 2 * x\nprobes: {any name: [0.5, .5]}",
    FEM.replace("yes", "'On'"),
    GP + "kernel:\ntrain: no",
    GP + "kernel: {sum: [{type: linear}, {product: [{type: periodic, period: {value: 2}}, {type: matern32}]}]}",
    KDE + "kernel: rule_of_thumb",
    KDE + "kernel: {bandwidth: Cross_Validation}",
]
WRONG = [
    "[]",
    "rhs: {solution: ones}",
    LINEAR.replace("linear", "quadratic"),
    LINEAR.replace("rhs: {solution: ones}", ""),
    LINEAR.replace("{solution: ones}", ""),
    LINEAR.replace("{solution: ones}", "{file: }"),
    LINEAR.replace("{solution", "{file: b.mtx, solution"),
    LINEAR.replace("[5, 5]", "[]"),
    LINEAR.replace("[5, 5]", "[5, 5, 5, 5]"),
    LINEAR.replace("[5, 5]", "[5, ~]"),
    LINEAR + "solvr: {}",
    LINEAR + "physics: heat",
    LINEAR + "solver: cg",
    LINEAR + "solver: {tolerence: 0.1}",
    LINEAR + "solver: {preconditioner: amgx}",
    LINEAR + "solver: {tolerance: -1}",
    LINEAR + "solver: {tolerance: small}",
    LINEAR + "solver: {max_iterations: 2.5}",
    LINEAR + "execution: {threads: 4097}",
    LINEAR + "output: {directory: ''}",
    FEM.replace("yes", "maybe"),
    FEM + "probes: {A: here}",
    GP + "kernel: {sum: [{product: [{type: linear, colour: red}]}]}",
    GP + "kernel: {sum: [{name: no type}]}",
    GP + "kernel: {type: linear, variance: {value: -1}}",
    GP + "kernel: {type: linear, variance: 0}",
    KDE + "kernel: {bandwidth: guess}",
]


class Schema(Case):
    def setUp(self) -> None:
        super().setUp()
        self.schema = json.loads(self.succeed(PROGRAM, "schema").stdout)
        self.validator = jsonschema.Draft7Validator(self.schema)
        cases = [case for case in self.schema["allOf"] if "properties" in case["if"]]
        names = [form["const"] for form in self.schema["properties"]["problem"]["anyOf"] if "const" in form]
        self.problems = {name: case["then"] for name, case in zip(names, cases, strict=True)}

    def faults(self, text: str) -> list[str]:
        return [error.message for error in self.validator.iter_errors(yaml.load(text, Loader))]

    def status(self, text: str) -> int:
        (self.folder / "in.yaml").write_text(text)
        return self.start(PROGRAM, "check", "in.yaml", "--space", "openmp").returncode

    def test_it_is_a_schema_with_help_defaults_choices_and_ranges(self) -> None:
        jsonschema.Draft7Validator.check_schema(self.schema)
        execution = self.problems["gp"]["properties"]["execution"]
        self.assertEqual(execution["description"], "Where the run happens")
        keys = execution["anyOf"][0]["properties"]
        self.assertEqual(keys["space"]["default"], "auto")
        self.assertIn({"enum": ["auto", "openmp", "cuda"]}, keys["space"]["anyOf"])
        self.assertIn({"type": "integer", "minimum": 1, "maximum": 4096}, keys["threads"]["anyOf"])

    def test_examples_and_starters_pass(self) -> None:
        self.assertGreaterEqual(len(examples()), 15)
        for file in examples():
            self.assertEqual(self.faults(file.read_text()), [], file)
        for name in self.problems:
            self.assertEqual(self.faults(self.succeed(PROGRAM, "init", name).stdout), [], name)

    def test_the_docs_yaml_passes_whole_or_as_a_part_of_some_input(self) -> None:
        parts = [
            jsonschema.Draft7Validator(
                {**case["then"], "required": [], "oneOf": [True], "definitions": self.schema["definitions"]}
            )
            for case in self.schema["allOf"]
            if "properties" in case["then"]
        ]
        for block in blocks("yaml"):
            document = yaml.load(block.text, Loader)
            if problem_of(block.text) or not any(part.is_valid(document) for part in parts):
                self.assertEqual(self.faults(block.text), [], str(block))

    def test_other_spellings_that_sheaf_takes_pass(self) -> None:
        for text in RIGHT:
            with self.subTest(text):
                self.assertEqual((self.status(text), self.faults(text)), (0, []))

    def test_what_sheaf_refuses_fails(self) -> None:
        for text in WRONG:
            with self.subTest(text):
                self.assertEqual(self.status(text), 2)
                self.assertNotEqual(self.faults(text), [])


if __name__ == "__main__":
    unittest.main()

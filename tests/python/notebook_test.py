"""The example notebook, in a real kernel."""

import json
import re

import nbclient
import nbformat
from support import ROOT, ProgramTest

EXAMPLE = ROOT / "examples/own_simulator.ipynb"


class NotebookTest(ProgramTest):
    def test_the_example_learns_and_shows_a_curve_and_a_video(self):
        self.set_variables(IPYTHONDIR=self.directory / "ipython")
        notebook = nbformat.read(EXAMPLE, as_version=4)
        self.assertFalse([cell.id for cell in notebook.cells if cell.get("outputs")])
        failing = "def broken():\n    return 1 / len('')\n\ndreamweir.train(broken, steps=1)"
        notebook.cells.append(nbformat.v4.new_code_cell(failing, id="failing"))
        notebook.cells[-1].metadata.tags = ["raises-exception"]
        nbclient.execute(notebook, cwd=self.directory, timeout=300)
        outputs = {cell.id: cell.get("outputs", []) for cell in notebook.cells}

        def printed(id):
            return "".join(output.get("text", "") for output in outputs[id])

        self.assertEqual({output.get("name") for output in outputs["training"]}, {"stdout"})
        self.assertIn("a vector of 4 numbers", printed("training"))
        self.assertRegex(printed("training"), r"\r100%\|.* return [\d.]+ .* success \d+% \(\d+%\)")
        self.assertIn("image/png", outputs["curve"][0].data)
        self.assertIn("image/gif", outputs["video"][-1].data)
        self.assertGreaterEqual(int(re.search(r"success rate (\d+)%", printed("video"))[1]), 90)
        self.assertIn("arrived", printed("policy"))
        self.assertRegex(outputs["failing"][-1].evalue, r"in broken\n +return 1 / len")

        (run,) = (self.directory / "runs").iterdir()
        rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        curve = [row["eval/success_rate"] for row in rows if "eval/success_rate" in row]
        # The evaluator may start so late that its first policy has already learned much.
        self.assertGreater(len(curve), 1)
        self.assertGreater(max(curve), 0.8)

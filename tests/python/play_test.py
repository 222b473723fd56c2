"""`dreamweir play`, of a run and of converted checkpoints."""

import collections
import io
import json
import os
import pickle
import subprocess
import sys
import types
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors.numpy
from browser import CHROMIUM, Browser
from support import PROGRAMS, ROOT, TINY_DREAM, ProgramTest, post, write_spawn

REFERENCE = ROOT / "tests/data/reference"


def save_as_torch_does(path, arrays):
    """Matrices are stored transposed, as views are."""
    torch, utils = types.ModuleType("torch"), types.ModuleType("torch._utils")
    torch.FloatStorage = type("FloatStorage", (), {"__module__": "torch"})
    utils._rebuild_tensor_v2 = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    storages = {}

    class Pickler(pickle.Pickler):
        def reducer_override(self, value):
            if not isinstance(value, np.ndarray):
                return NotImplemented
            stored = np.asfortranarray(value) if value.ndim == 2 else value
            strides = tuple(stride // 4 for stride in stored.strides)
            arguments = (bytearray(stored.tobytes("A")), 0, value.shape, strides, False, {})
            return utils._rebuild_tensor_v2, arguments

        def persistent_id(self, value):
            if not isinstance(value, bytearray):
                return None
            storages[key := str(len(storages))] = value
            return "storage", torch.FloatStorage, key, "cuda:0", len(value) // 4

    content = io.BytesIO()
    with mock.patch.dict(sys.modules, {"torch": torch, "torch._utils": utils}):
        Pickler(content, 2).dump(collections.OrderedDict(arrays))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", content.getvalue())
        for key, storage in storages.items():
            archive.writestr(f"archive/data/{key}", storage)


def weights_of(*stems):
    files = (
        safetensors.numpy.load_file(REFERENCE / f"diamond_{stem}.safetensors") for stem in stems
    )
    return {
        name: one
        for file in files
        for name, one in file.items()
        if not name.startswith(("input", "output"))
    }


class PlayTest(ProgramTest):
    def play(self, *arguments):
        return self.start(
            PROGRAMS / "dreamweir", "play", *arguments, "--port", "0", announcement="Play at "
        )

    def convert(self, arrays, *flags, code=0, name="Breakout.pt"):
        source, target = self.directory / name, self.directory / "model.safetensors"
        if arrays is not None:
            save_as_torch_does(source, arrays)
        command = [sys.executable, "-m", "dreamweir.from_diamond", source, target, *flags]
        result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(result.returncode, code, result.stderr)
        return result.stderr if code else target

    @unittest.skipUnless(CHROMIUM, "there is no Chromium")
    def test_the_page(self):
        self.train("stop.updates=1", "dream.diffusion.reward_end.enabled=false", config=TINY_DREAM)
        spawn = write_spawn(self.directory / "spawn", small=8)
        page = Browser(self.play(self.run_dir, "--spawn", spawn), self.directory / "profile")
        self.addCleanup(page.close)

        def step():
            number = int(page.text("step")) + 1
            page.key("Period")
            page.until(lambda: page.text("step") == str(number))
            return page.text("action")

        page.until(lambda: page.text("step") == "0")
        corner = page.evaluate(
            "document.getElementById('frame').getContext('2d').getImageData(1, 0, 1, 1).data.join()"
        )
        self.assertEqual(
            corner, ",".join(map(str, [*np.load(spawn / "0/low_res.npy")[-1, :, 0, 1], 255]))
        )
        self.assertEqual(step(), "1")
        page.key("ArrowRight", "keyDown")
        self.assertEqual([step(), step()], ["2", "2"])
        page.key("ArrowRight", "keyUp")
        page.key("ArrowLeft")
        self.assertEqual([step(), step()], ["0", "1"])

        page.key("Backspace")
        page.until(lambda: page.text("step") == "0")
        page.click("recording")
        page.click("watch")
        self.assertEqual([step(), step(), step()], ["2", "0", "2"])
        self.assertIn("The recording is over", page.text("notice"))
        self.assertEqual(page.evaluate("document.querySelectorAll('#details canvas').length"), 3)

        page.click("agent")
        self.assertGreater(len({step() for _ in range(20)}), 1)
        page.key("Escape")
        page.until(lambda: "a second" in page.text("rate"))
        self.assertEqual(page.text("reward"), "0")
        if path := os.environ.get("DREAMWEIR_SCREENSHOT"):
            Path(path).write_bytes(page.screenshot())

    def test_an_atari_checkpoint_plays_and_is_evaluated(self):
        layout = json.loads((REFERENCE / "diamond_checkpoint_layout.json").read_text())
        random = np.random.default_rng(0)
        shapes = layout["cases"][0]["expected"]["shapes"]
        arrays = {
            name: random.standard_normal(shape, np.float32) / 50 for name, shape in shapes.items()
        }
        model = self.convert(arrays)
        converted = safetensors.numpy.load_file(model)
        for name, array in arrays.items():
            np.testing.assert_array_equal(converted[name], array)

        short = "env.max_episode_steps=5"
        self.assertEqual(self.report("evaluate", model, short, "--episodes", 1)["lengths"], [5])
        url = self.play(
            model, "--spawn", write_spawn(self.directory / "spawn", 64, actions=[0] * 4)
        )
        self.assertEqual(post(url, reset=True)["keys"], ["none", "space", "right", "left"])
        self.assertEqual(post(url, driver="person", keys=["left"])["action"], [3])
        self.assertTrue(post(url, reset=True)["has_agent"])

        deeper = "dream.diffusion.denoiser.network.depths=[3]"
        self.assertRegex(self.refusal("play", model, deeper), f"{model} does not fit .*resblocks")

    def test_a_csgo_checkpoint_plays_from_a_spawn(self):
        model = self.convert(weights_of("csgo_env"), "--size", "8", "8", "--upsampling", "2")
        self.assertIn("without --spawn", self.refusal("play", model))
        keys = np.eye(6, dtype=np.uint8)
        spawn = write_spawn(self.directory / "spawn", 4, 8, actions=keys[:4], later=keys[4:])
        url = self.play(model, "--spawn", spawn, "dream.keys=w a s d space not-w+not-s")
        self.assertEqual(post(url, reset=True)["recorded_actions_left"], 3)
        state = post(url, driver="person", keys=["a", "space"], details=True)
        self.assertEqual(state["action"], [0, 1, 0, 0, 1, 1])
        counts = {name: len(pictures) for name, pictures in state["details"].items()}
        self.assertEqual(counts, {"trajectory": 4, "small_frame": 1, "upsampler_trajectory": 11})
        self.assertEqual(
            post(url, driver="agent"), (400, "there is no agent to take the next step")
        )
        self.assertEqual(post(url, "text/plain", reset=True)[0], 403)
        self.assertEqual(post(url, host="elsewhere.invalid", reset=True)[0], 403)
        self.assertIn("must have 6 words", self.refusal("play", model, "dream.keys=w"))

    def test_a_run_spawns_from_its_environment(self):
        self.train("stop.updates=1", config=TINY_DREAM)
        state = post(self.play(self.run_dir), reset=True)
        self.assertEqual((state["recorded_actions_left"], state["has_agent"]), (6, True))

    def test_the_converter_reads_nothing_but_weights(self):
        mark = self.directory / "mark"

        class Code:
            def __reduce__(self):
                return os.mkdir, (str(mark),)

        self.assertRegex(self.convert({"x": Code()}, code=2), "Breakout.pt: .*mkdir.* only weights")
        self.assertFalse(mark.exists())
        self.assertIn("it has no denoiser", self.convert(weights_of("actor_critic"), code=2))
        (self.directory / "Breakout.pt").write_text("text")
        self.assertIn("no whole file of torch.save", self.convert(None, code=2))
        with zipfile.ZipFile(self.directory / "Breakout.pt", "w") as archive:
            archive.writestr("archive/data.pkl", b"\x80\x02Nr\xff\xff\xff\x07.")
        self.assertIn("claims more than it holds", self.convert(None, code=2))

    def test_the_converter_asks_for_a_game_that_the_name_does_not_tell(self):
        arrays = weights_of("denoiser")
        self.assertIn("--game", self.convert(arrays, code=2, name="agent_epoch_01000.pt"))

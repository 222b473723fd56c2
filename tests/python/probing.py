"""Compares ONNX Runtime with the C++ policy, which tests/support/policy_probe.cc runs."""

import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import safetensors.numpy
from support import PROGRAMS, ProgramTest

from dreamweir._envs.layout import Layout, nest
from dreamweir._envs.mask_forms import MaskForms
from dreamweir._envs.settings import Settings
from dreamweir._host.batch import Batch
from dreamweir._host.session import describe
from dreamweir._protocol import put_arrays, v1

ENVS, STEPS = 3, 27
DTYPES = {"float": "float32", "uint8": "uint8", "int64": "int64", "bool": "bool"}


def probe(*arguments):
    command = [PROGRAMS.parent / "tests/policy_probe", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


def request_for(env, kwargs=None, settings=None, **fields):
    """What the programs would tell the process that exports an encoder. `env` is MODULE:CLASS."""
    batch = Batch(Settings(f"python:{env}", kwargs or {}, action_masks=True, **settings or {}), 4)
    request = v1.EncoderRequest(operators=probe("operators").split(), **{"frame_stack": 1} | fields)
    rows = batch.reset([0, 1, 2, 3])
    describe(batch, request.spaces)
    examples = {name: rows[f"observation/{name}"] for name in request.spaces.observations}
    put_arrays(examples, request.examples)
    return request


def save_arrays(arrays, file):
    safetensors.numpy.save_file(
        {name: np.array(one, order="C") for name, one in arrays.items()}, file
    )


def dtype_of(port):
    return DTYPES[port.type.removeprefix("tensor(").removesuffix(")")]


class OnnxTestCase(ProgramTest):
    def make_model(self, env, kwargs, *settings, encoder=None):
        """Returns a model whose weights depend only on the settings, so that tests repeat."""
        model, file = self.directory / "model.safetensors", ""
        if encoder is not None:
            save_arrays(encoder, file := self.directory / "encoder")
        small = "learners={batch_size: 4, sequence_length: 6}"
        own = f"env.id=python:{env}", f"env.kwargs={json.dumps(kwargs)}"
        probe("train", model, file, *own, small, *settings)
        return model

    def export_onnx(self, model, mode="greedy"):
        file = self.directory / f"{mode}.onnx"
        self.call("export", model, "-o", file, *["--sample"] * (mode == "sample"))
        onnx.checker.check_model(file, full_check=True)
        return file

    def play(self, file, make_env, envs=ENVS):
        """Steps environments as the docs say to. Returns what went in and came out, by names."""
        session = onnxruntime.InferenceSession(file)
        ports = {port.name: port for port in session.get_inputs()}
        outputs = [port.name for port in session.get_outputs()]
        metadata = session.get_modelmeta().custom_metadata_map
        spaces = json.loads(metadata["spaces"])
        layout = Layout.from_json(spaces["layout"])
        masks, random = MaskForms(layout.actions), np.random.default_rng(0)
        players = [make_env() for _ in range(envs)]
        # The observation, the reward, whether it is the first, and whether it is the last.
        rows = [(env.reset(seed=index)[0], 0, True, False) for index, env in enumerate(players)]
        feed = {
            name: np.zeros([envs, *one.shape[1:]], dtype_of(one)) for name, one in ports.items()
        }
        given, got = [], []
        for _ in range(STEPS):
            seen, rewards, is_first, _ = zip(*rows, strict=True)
            known = {"reward": np.float32(rewards), "is_first": np.array(is_first)}
            if spaces.get("action_mask"):
                known["action_mask"] = np.array([masks.read(mask_of(env)) for env in players])
            raw = {leaf.name: [leaf.find(one) for one in seen] for leaf in layout.observations}
            if "noise" in ports:
                raw["noise"] = random.standard_normal(feed["noise"].shape)
            for name, values in (known | raw).items():
                if name in ports:
                    feed[name] = np.array(values, dtype_of(ports[name]))
            results = dict(zip(outputs, session.run(None, feed), strict=True))

            columns = {
                name: one.astype("u1") if one.dtype == bool else one for name, one in known.items()
            }
            for leaf in layout.observations:
                columns[f"observation/{leaf.name}"] = np.array([leaf.convert(one) for one in seen])
            start = 0
            for name, width in json.loads(metadata["noise"]):
                columns[f"noise/{name}"] = feed["noise"][:, start : (start := start + width)]
            given.append(columns)
            states = {name: results[f"next_{name}"] for name in ports if f"next_{name}" in results}
            feed |= states
            actions = [
                nest([(leaf.path, results[leaf.name][index]) for leaf in layout.actions])
                for index in range(envs)
            ]
            got.append(
                states
                | {
                    f"action/{leaf.name}": [leaf.recover(one) for one in actions]
                    for leaf in layout.actions
                }
            )
            for index, (env, action) in enumerate(zip(players, actions, strict=True)):
                if rows[index][3]:
                    rows[index] = env.reset()[0], 0, True, False
                else:
                    observation, reward, terminated, truncated, _ = env.step(action)
                    rows[index] = observation, reward, False, terminated or truncated
        return (
            {name: np.array([one[name] for one in steps]) for name in steps[0]}
            for steps in (given, got)
        )

    def act_in_cpp(self, model, mode, given):
        save_arrays(given, self.directory / "given")
        probe("act", model, mode, self.directory / "given", self.directory / "expected")
        return safetensors.numpy.load_file(self.directory / "expected")

    def check_same(self, model, make_env, mode="greedy", file=None, envs=ENVS):
        """Returns the actions and the states, of more than one whole episode."""
        given, got = self.play(file or self.export_onnx(model, mode), make_env, envs)
        self.assertTrue(given["is_first"][1:].any(0).all())
        expected = self.act_in_cpp(model, mode, given)
        for name, values in got.items():
            np.testing.assert_allclose(values, expected[name], 1e-4, 1e-4, err_msg=name)
        # A greedy choice may be the same throughout, and then the states must tell.
        telling = ("action/", "state/memory") if mode == "greedy" else "action/"
        changing = [name for name, one in got.items() if len(np.unique(one, axis=0)) > 1]
        self.assertTrue([name for name in changing if name.startswith(telling)], changing)
        return got


def mask_of(env):
    return env.mask if hasattr(env, "mask") else env.open

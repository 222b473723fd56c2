"""Converts a checkpoint of DIAMOND, for dreamweir play and evaluate, and for init_from."""

import argparse
import itertools
import json
import math
import sys
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import safetensors.numpy

from dreamweir._arrays import Arrays
from dreamweir.from_diamond._torch_file import read_tensors

Json = dict[str, Any]

_ACTIONS = "denoiser.inner_model.act_emb.0.weight"

_ATARI_100K = """Alien Amidar Assault Asterix BankHeist BattleZone Boxing Breakout ChopperCommand
CrazyClimber DemonAttack Freeway Frostbite Gopher Hero Jamesbond Kangaroo Krull KungFuMaster
MsPacman Pong PrivateEye Qbert RoadRunner Seaquest UpNDown"""
_GAMES = {game.lower(): game for game in _ATARI_100K.split()}

# The 51 actions are 11 keys, 2 mouse buttons, and one of 23 and one of 15 mouse movements.
_SIDEWAYS = {5: "left", 11: "not-left+not-right", 17: "right"}
_UPWARDS = {2: "up", 7: "not-up+not-down", 12: "down"}
_CSGO_KEYS = " ".join(
    [
        "w a s d space control shift 1 2 3 r f g",
        *(_SIDEWAYS.get(index, "-") for index in range(23)),
        *(_UPWARDS.get(index, "-") for index in range(15)),
    ]
)


class _Checkpoint:
    """Tells the settings from the tensors' names and shapes."""

    def __init__(self, tensors: Arrays) -> None:
        self.tensors = tensors

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix + ".") for name in self.tensors)

    def shape(self, name: str) -> tuple[int, ...]:
        if name not in self.tensors:
            raise ValueError(f"it has no {name}, as a checkpoint of DIAMOND does")
        return self.tensors[name].shape

    def numbered(self, prefix: str) -> list[str]:
        return list(itertools.takewhile(self.has, (f"{prefix}.{i}" for i in itertools.count())))

    def network(self, levels: list[str]) -> Json:
        firsts = [f"{level}.resblocks.0" for level in levels]
        return {
            "widths": [self.shape(f"{block}.conv1.weight")[0] for block in firsts],
            "depths": [len(self.numbered(f"{level}.resblocks")) for level in levels],
            "attention": [int(self.has(f"{block}.attn")) for block in firsts],
            "condition": self.shape(f"{firsts[0]}.norm1.linear.weight")[1],
        }

    def denoiser(self, name: str) -> Json:
        self.shape(f"{name}.inner_model.unet.d_blocks.0.resblocks.0.conv1.weight")
        return {"network": self.network(self.numbered(f"{name}.inner_model.unet.d_blocks"))}

    def model(self, upsampling: int) -> Json:
        model: Json = {"denoiser": self.denoiser("denoiser"), "reward_end": {"enabled": False}}
        condition = model["denoiser"]["network"]["condition"]
        model["context_frames"] = condition // self.shape(_ACTIONS)[1]
        if self.has("denoiser.inner_model.noise_cond_emb"):
            model |= {"noised_context": True, "predicted_frames": 5}
            model["denoiser"] |= {
                "offset_noise": 0.1,
                "log_sigma_mean": -1.2,
                "sampler": {"context_noise": 0.005},
            }
        if self.has("upsampler"):
            model |= {"upsampling": upsampling, "upsampler": self.denoiser("upsampler")}
        if self.has("rew_end_model"):
            model["reward_end"] = {
                "network": self.network(self.numbered("rew_end_model.encoder.blocks")[:-1]),
                "signs": True,
                "memory_size": self.shape("rew_end_model.lstm.weight_hh_l0")[1],
            }
        return model

    def agent(self) -> Json:
        stages = (f"actor_critic.encoder.encoder.{2 * i + 1}" for i in itertools.count())
        return {
            "widths": [
                self.shape(f"{one}.f.2.bias")[0] for one in itertools.takewhile(self.has, stages)
            ],
            "memory_size": self.shape("actor_critic.lstm.weight_hh")[1],
        }


def _atari(game: str, size: list[int]) -> Json:
    return {
        "id": f"gymnasium:ALE/{game}-v5",
        "kwargs": {"frameskip": 1, "repeat_action_probability": 0},
        "action_repeat": 4,
        "max_pool": True,
        "noops": 30,
        "image_size": size,
    }


def _atari_keys(game: str, actions: int) -> str | None:
    """None without ale-py, or if the game has other actions."""
    try:
        import ale_py
        import gymnasium
    except ImportError:
        return None
    gymnasium.register_envs(ale_py)
    if f"ALE/{game}-v5" not in gymnasium.registry:
        return None
    with gymnasium.make(f"ALE/{game}-v5") as env:
        meanings = env.get_wrapper_attr("get_action_meanings")()
    keys = {"UP": "up", "DOWN": "down", "LEFT": "left", "RIGHT": "right", "FIRE": "space"}
    words = [
        "+".join(key for name, key in keys.items() if name in one) or "none" for one in meanings
    ]
    return " ".join(words) if len(words) == actions else None


def describe(
    tensors: Arrays, game: str | None, size: list[int] | None, upsampling: int
) -> tuple[Json, Json]:
    """The experiment and the spaces. A model with an upsampler is taken for CS:GO's."""
    checkpoint = _Checkpoint(tensors)
    dream: Json = {"diffusion": checkpoint.model(upsampling)}
    actions = checkpoint.shape(_ACTIONS)[0]
    settings: Json = {"name": "diamond", "settings_version": 2, "dream": dream}
    if checkpoint.has("upsampler"):
        size = size or [150, 280]
        action = {"shape": [actions], "choices": [2] * actions}
        settings["env"] = {"id": "none"}
        keys = _CSGO_KEYS if actions == len(_CSGO_KEYS.split()) else None
    elif game is None:
        raise ValueError("its name does not tell its game; give that with --game, such as Breakout")
    else:
        size = size or [64, 64]
        action = {"choices": [actions]}
        settings["env"] = _atari(game, size)
        keys = _atari_keys(game, actions)
    if keys:
        dream["keys"] = keys
    has_agent = checkpoint.has("actor_critic")
    settings["agent"] = {"diamond": checkpoint.agent() if has_agent else {"widths": [8]}}
    settings["agent"]["diamond"]["rewards"] = {"sign": True, "normalize": False}
    settings["evaluation"] = {"greedy": False}
    channels = checkpoint.shape("denoiser.inner_model.conv_out.bias")[0]
    image = {"data_type": "DATA_TYPE_UINT8", "shape": [*size, channels]}
    return settings, {"observations": {"image": image}, "actions": {"action": action}}


def encode(tensors: Arrays, settings: Json, spaces: Json) -> bytes:
    """As common/formats/weights.cc does."""
    arrays = {name: np.ascontiguousarray(tensors[name], np.float32) for name in sorted(tensors)}
    metadata = {"settings": json.dumps(settings), "spaces": json.dumps(spaces)}
    checksum = 0
    for name, array in arrays.items():
        if not math.isfinite(array.sum()):
            raise ValueError(f"{name} is not finite")
        header = f"{name}F32[{','.join(map(str, array.shape))}]"
        checksum = google_crc32c.extend(
            google_crc32c.extend(checksum, header.encode()), array.tobytes()
        )
    checksum = google_crc32c.extend(
        checksum, f"0 0{metadata['settings']}{metadata['spaces']}".encode()
    )
    metadata |= {"format_version": "1", "updates": "0", "env_steps": "0", "crc32c": str(checksum)}
    return safetensors.numpy.save(arrays, metadata)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m dreamweir.from_diamond",
        description=__doc__,
        epilog="Example: python -m dreamweir.from_diamond Breakout.pt breakout.safetensors",
    )
    parser.add_argument("source", type=Path, help="a .pt file; only its weights are read")
    parser.add_argument("target", type=Path, help="a new file")
    parser.add_argument(
        "--game", help="of Atari; by default the source's name, if that is one of Atari 100k's"
    )
    parser.add_argument(
        "--size", type=int, nargs=2, help="height and width; by default 64 64, or 150 280 for CS:GO"
    )
    parser.add_argument("--upsampling", type=int, default=5, help="if there is an upsampler")
    flags = parser.parse_args()
    try:
        tensors = read_tensors(flags.source)
        game = flags.game or _GAMES.get(flags.source.stem.lower())
        content = encode(tensors, *describe(tensors, game, flags.size, flags.upsampling))
        with flags.target.open("xb") as file:
            file.write(content)
    except ValueError as error:
        print(f"error: {flags.source}: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"error: {error.filename or flags.target}: {error.strerror}", file=sys.stderr)
        return 2
    print(flags.target)
    return 0

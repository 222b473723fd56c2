"""Records random play of Atari games as raw 64x64 RGB frames: atari_frames.py FILE GAME..."""

import sys
from pathlib import Path

import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from PIL import Image

FRAMES_PER_GAME = 1024
ACTION_REPEAT = 4


def record(game: str) -> bytes:
    emulator = ALEInterface()
    emulator.setInt("random_seed", 0)
    emulator.loadROM(roms.get_rom_path(game))
    actions = emulator.getMinimalActionSet()
    frames = bytearray()
    for choice in np.random.default_rng(0).integers(len(actions), size=FRAMES_PER_GAME):
        for _ in range(ACTION_REPEAT):
            emulator.act(actions[choice])
        if emulator.game_over():
            emulator.reset_game()
        screen = Image.fromarray(emulator.getScreenRGB())
        frames += screen.resize((64, 64), Image.Resampling.BILINEAR).tobytes()
    return bytes(frames)


if __name__ == "__main__":
    ALEInterface.setLoggerMode(LoggerMode.Error)
    Path(sys.argv[1]).write_bytes(b"".join(record(game) for game in sys.argv[2:]))

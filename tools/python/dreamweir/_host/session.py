"""Answers the requests of environment.proto for one batch of environments."""

import json
import traceback

from google.protobuf import json_format

from dreamweir._envs.settings import EnvError, Settings
from dreamweir._host.batch import Batch
from dreamweir._protocol import data_type_of, get_arrays, put_array, put_arrays, v1


class Session:
    def __init__(self) -> None:
        self._batch: Batch | None = None

    def answer(self, request: bytes) -> bytes:
        response = v1.PlayResponse()
        try:
            self._fill(v1.PlayRequest.FromString(request), response)
        except EnvError as error:
            response.error = str(error)
        except (Exception, SystemExit):
            response.error = traceback.format_exc().strip()
        return response.SerializeToString()

    def close(self) -> None:
        if self._batch:
            self._batch.close()

    def _fill(self, request: v1.PlayRequest, response: v1.PlayResponse) -> None:
        kind = request.WhichOneof("call")
        if (kind == "open") != (self._batch is None):
            raise EnvError("the first request, and only that, must be open")
        if self._batch is None:
            asked = request.open
            section = json_format.MessageToDict(asked.env, preserving_proto_field_name=True)
            section["kwargs"] = json.loads(asked.kwargs_json)
            section["wrappers"] = json.loads(asked.wrappers_json or "[]")
            settings = Settings.parse(section)
            self._batch = Batch(settings, asked.count, asked.drawn, asked.seed, asked.measure)
            describe(self._batch, response.spaces)
            response.takes_packed = True
        elif kind == "reset":
            put_arrays(self._batch.reset(request.reset.seeds), response.rows)
        elif kind == "step":
            _step(self._batch, request.step, response)
        elif (picture := self._batch.draw(request.draw.index)) is not None:
            put_array(picture, response.picture)
        response.frames = self._batch.frames
        if meter := self._batch.meter:
            response.memory.batch_bytes, response.memory.bytes_per_env = meter.read()


def _step(batch: Batch, step: v1.PlayRequest.Step, response: v1.PlayResponse) -> None:
    idle = set(step.idle[:])
    if packed := step.packed_actions:
        rows = batch.step(batch.unpack(packed), idle)
        response.packed_rows = b"".join([column.tobytes() for column in rows.values()])
    else:
        put_arrays(batch.step(get_arrays(step.actions), idle), response.rows)
    for index, numbers in batch.infos.items():
        response.infos[index].values.update(numbers)


def describe(batch: Batch, spaces: v1.Spaces) -> None:
    layout = batch.layout
    spaces.action_mask = batch.has_masks
    spaces.steps_per_second = batch.steps_per_second
    spaces.layout = layout.to_json()
    spaces.notes.extend(layout.notes)
    for leaf in layout.all_observations:
        kind = spaces.observations if leaf in layout.observations else spaces.critic_observations
        kind[leaf.name].data_type = data_type_of(leaf.dtype)
        kind[leaf.name].shape.extend(leaf.shape)
        if leaf.choices or leaf.boolean:
            spaces.discrete[leaf.name].CopyFrom(v1.DiscreteObservation(choices=leaf.choices))
        if leaf.is_float_image:
            spaces.float_images.append(leaf.name)
    for one in layout.actions:
        space = v1.ActionSpace(shape=one.shape, choices=one.choices, low=one.low, high=one.high)
        spaces.actions[one.name].CopyFrom(space)

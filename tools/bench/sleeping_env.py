"""An environment that waits in each step, as one does whose simulator runs elsewhere."""

import time
from typing import Any

import gymnasium


class Sleeping(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action: Any) -> Any:
        time.sleep(0.01)
        return self.env.step(action)

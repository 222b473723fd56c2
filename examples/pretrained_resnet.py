"""Trains PPO on the features of a frozen ResNet-18 that was pretrained on ImageNet.

It needs `pip install timm`, which downloads the weights from the Hugging Face hub.
"""

from typing import Any

import timm
import torch

import dreamweir


class FrozenResNet(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, space: Any) -> None:
        super().__init__()
        # Its early stages keep where things are, which the later ones pool away.
        self.backbone = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=[2]
        )
        self.backbone.eval().requires_grad_(False)  # eval() fixes its batch norms' statistics.
        self.mean, self.deviation = (
            torch.tensor(self.backbone.pretrained_cfg[key]) for key in ("mean", "std")
        )
        self.head = torch.nn.Sequential(
            torch.nn.Flatten(), torch.nn.LazyLinear(128), torch.nn.LayerNorm(128), torch.nn.ReLU()
        )

    def forward(self, images: Any) -> Any:
        """Takes bytes as the environment gives them: [batch, height, width, 3]."""
        scaled = (images / 255 - self.mean) / self.deviation
        return self.head(self.backbone(scaled.permute(0, 3, 1, 2))[0])


if __name__ == "__main__":
    run = dreamweir.train(
        "Catch-v0",
        agent="ppo",
        steps=20_000,
        encoder=FrozenResNet,
        overrides={"env.kwargs": {"size": 32}, "agent.ppo.epochs": 4},
    )
    print(run.evaluate(episodes=200)["mean_return"])
    print(run.export(format="onnx"))

"""Certify your own module: python examples/own_module.py fashion-mnist/"""

import sys

from torch import nn

import riskcert


def build() -> nn.Module:
    see = [nn.Unflatten(1, (1, 28)), nn.Conv2d(1, 4, 5, stride=2), nn.BatchNorm2d(4), nn.ReLU()]
    first, second = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 3, padding=1)
    second.weight = first.weight
    mix = [nn.MaxPool2d(2), first, nn.ReLU(), second, nn.ReLU()]
    return nn.Sequential(*see, *mix, nn.Flatten(), nn.Dropout(0.1), nn.Linear(144, 10))


certificate = riskcert.net(sys.argv[1], model=build, out="own-module", progress=True)
print("The true error is at most", certificate.claims[0].bound)
print(
    "Verified at level",
    riskcert.verify("own-module/certificate.json", sys.argv[1], model=build).level,
)

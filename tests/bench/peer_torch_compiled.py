"""PyTorch under torch.compile. It can be chosen apart, because compiling takes long."""

from functools import partial

import peer_torch

forms = partial(peer_torch.forms, compiled=True)

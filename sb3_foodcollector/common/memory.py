"""Memory as a part of a policy: what turns an agent's encoded frames into the context for one decision."""

import torch as th
from torch import Tensor, nn

from sb3_foodcollector.common.window_attention import can_share_frames, transform_windows
from sb3_foodcollector.networks.gru import GRU
from sb3_foodcollector.networks.transformer import TemporalTransformer


class Memory(nn.Module):
    """No memory: the context is the newest frame's features. Subclasses remember more.

    Collection calls :meth:`step`, one decision at a time. An update calls :meth:`replay`, which has to give the same
    contexts from stored frames.
    """

    window = 1
    """How many frames, the newest included, a replay needs for one decision."""

    state_size = 0

    def __init__(self, output_size: int) -> None:
        super().__init__()
        self.output_size = output_size

    def tokenize(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        """The part of the work that depends on one frame alone, and so is done once for each."""
        return features

    def step(self, tokens: Tensor, state: Tensor, started: Tensor) -> tuple[Tensor, Tensor]:
        """The context and the next state. ``started`` is a column of ones, with 0 where an episode begins."""
        return tokens, state

    def replay(self, tokens: Tensor, windows: Tensor) -> Tensor:
        """The contexts of a batch of decisions. A row of ``windows`` indexes ``tokens``, oldest first."""
        return tokens.index_select(0, windows[:, -1])

    def rebuild_state(self, tokens: Tensor, windows: Tensor, state: Tensor) -> Tensor:
        """The state that follows these decisions under the present weights, or ``state`` where that can't be known."""
        return state


class WindowMemory(Memory):
    """A transformer over the last frames. An episode's first frame fills the window. The state is the older tokens.

    :param action_size: Features of the previous action that join each token. With 0, the action is left out.
    :param project: Make a token with a linear layer. Otherwise the features are the token.
    """

    def __init__(self, features_dim: int, action_size: int, transformer: TemporalTransformer, project: bool) -> None:
        window, width = transformer.positions.shape
        super().__init__(width)
        self.window, self.state_size = window, (window - 1) * width
        self.takes_action = action_size > 0
        if not project and (features_dim != width or self.takes_action):
            raise ValueError(f"projection=False needs previous_action=False and a features_dim of {width}, the width.")
        self.projection = nn.Linear(features_dim + action_size, width) if project else nn.Identity()
        self.transformer = transformer

    def tokenize(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        return self.projection(th.cat([features, previous_actions], dim=1) if self.takes_action else features)

    def step(self, tokens: Tensor, state: Tensor, started: Tensor) -> tuple[Tensor, Tensor]:
        if self.window == 1:
            return self.transformer(tokens[:, None]), state
        older = started * state + (1 - started) * tokens.repeat(1, self.window - 1)
        windows = th.cat([older, tokens], dim=1)
        return self.transformer(windows.reshape(-1, self.window, self.output_size)), windows[:, self.output_size :]

    def replay(self, tokens: Tensor, windows: Tensor) -> Tensor:
        own = windows[:, -self.window :]
        if can_share_frames(self.transformer, tokens, own):
            return transform_windows(self.transformer, tokens, own)
        return self.transformer(self._gather(tokens, windows))

    def rebuild_state(self, tokens: Tensor, windows: Tensor, state: Tensor) -> Tensor:
        return self._gather(tokens, windows)[:, 1:].flatten(1)

    def _gather(self, tokens: Tensor, windows: Tensor) -> Tensor:
        rows = windows[:, -self.window :]
        return tokens.index_select(0, rows.flatten()).reshape(*rows.shape, self.output_size)


class ActionMemory(Memory):
    """The newest frame's features, and beside them the action that led to it."""

    def tokenize(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        return th.cat([features, previous_actions], dim=1)


class GRUMemory(Memory):
    """A GRU, whose state is also the context. It is replayed in sequences, from states that were stored.

    :param action_size: Features of the previous action that join its input. With 0, the action is left out.
    """

    def __init__(self, features_dim: int, action_size: int, size: int) -> None:
        super().__init__(size)
        self.state_size, self.takes_action = size, action_size > 0
        self.gru = GRU(features_dim + action_size, size)

    def tokenize(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        return self.gru.input_gates(th.cat([features, previous_actions], dim=1) if self.takes_action else features)

    def step(self, tokens: Tensor, state: Tensor, started: Tensor) -> tuple[Tensor, Tensor]:
        state = self.gru.step(tokens, started * state)
        return state, state

    def unroll(self, tokens: Tensor, state: Tensor, started: Tensor) -> Tensor:
        """Takes the place of ``replay``. ``tokens``, ``started`` and the contexts are (time, sequences, ...)."""
        return self.gru.unroll(tokens, state, started)

    def replay(self, tokens: Tensor, windows: Tensor) -> Tensor:
        raise TypeError("No window bounds a GRU's memory, so it needs the sequences of a SequenceRolloutBuffer.")

"""One player, with its agents counted and seated."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

from sb3_foodcollector.envs.unity import UnityError
from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.follower import Follower
from sb3_foodcollector.envs.unity.options import Options
from sb3_foodcollector.envs.unity.player import Player
from sb3_foodcollector.envs.unity.roster import Roster

MAX_AGENTS_PER_PLAYER = 10_000
_LONG_WAIT = 200


def teams_of(name: str, behaviors: Collection[str]) -> list[str]:
    """The behaviours that ``name`` stands for. Unity calls each ``Name?team=0``."""
    teams = sorted(behavior for behavior in behaviors if name in (behavior, _without_team(behavior)))
    if not teams:
        raise ValueError(f"The scene has no behaviour {name!r}. It has: {', '.join(sorted(behaviors))}.")
    return teams


def _without_team(behavior: str) -> str:
    return behavior.partition("?")[0]


def take_census(player: Player, options: Options) -> dict[str, int]:
    """Idle until no agent has appeared for ``options.census`` messages. Returns each behaviour's peak count."""
    present: dict[str, set[int]] = {}
    counts: dict[str, int] = {}
    quiet = 0
    player.send_reset()
    while True:
        player.receive()
        quiet += 1
        for name, reports in player.reports.items():
            agents = present.setdefault(name, set())
            agents -= {report.id for report in reports if report.done}
            agents |= {report.id for report in player.asking(name)}
            if len(agents) > counts.get(name, 0):
                counts[name], quiet = len(agents), 0
        if quiet >= options.census and counts:
            return counts
        if not counts and quiet >= options.max_wait:
            raise UnityError(f"No agent asked for a decision in {quiet:,} messages. Give it a Decision Requester.")
        if sum(counts.values()) > MAX_AGENTS_PER_PLAYER:
            raise UnityError(f"The scene has grown past {MAX_AGENTS_PER_PLAYER:,} agents, the most in one player.")
        player.send_actions({})


class Session:
    """``served`` names the behaviours whose agents have seats. They are the teams of one behaviour."""

    def __init__(self, player: Player, options: Options) -> None:
        self.player, self._max_wait = player, options.max_wait
        counts = take_census(player, options)
        names = sorted({_without_team(behavior) for behavior in counts})
        if options.behavior is None and len(names) > 1:
            raise ValueError(
                f"The scene has several behaviours: {', '.join(names)}. Choose one, as behavior={names[0]!r}."
            )
        self.name = options.behavior or names[0]
        self._followers = {
            team: Follower(team, player.behaviors[team], model)
            for name, model in options.others.items()
            for team in teams_of(name, counts)
        }
        self.served = [team for team in teams_of(self.name, counts) if team not in self._followers]
        if not self.served:
            raise ValueError(f"{self.name!r} is the behaviour to serve, so it cannot be in others too.")
        self.behavior, *rest = (player.behaviors[team] for team in self.served)
        own_spaces = self.behavior.observation_space(), self.behavior.layout
        if any((team.observation_space(), team.layout) != own_spaces for team in rest):
            raise ValueError(
                f"The teams of {self.name!r} differ in their spaces. Choose one: {', '.join(self.served)}."
            )
        n_agents = sum(counts[team] for team in self.served)
        self.roster = Roster(n_agents, self.behavior.idle, options.group_reward_weight)
        self.messages = self.requests = 0

    def begin_reset(self) -> None:
        self.player.send_reset()
        self.roster.begin_reset()
        for follower in self._followers.values():
            follower.forget()
        self.messages = 0

    def begin_step(self, actions: Sequence[Action]) -> None:
        self.roster.begin_step(actions)
        self.messages = self.requests = 0
        self._answer()

    def advance(self) -> bool:
        """Take in the player's next message. True if the step is over; otherwise the message has been answered."""
        self.player.receive()
        self.roster.hear(report for team in self.served for report in self.player.reports.get(team, ()))
        if self.roster.ready:
            return True
        self.messages += 1
        if self.messages >= self._max_wait:
            raise UnityError(
                f"{self._describe_wait()}, but an SB3 env has a fixed number. If they do come back, raise max_wait."
            )
        if self.messages == _LONG_WAIT:
            warnings.warn(
                "Some agents keep the others waiting, and those repeat their actions meanwhile. Training suffers "
                "unless agents respawn at once and decide about equally often. See unity/repeated_actions.",
                stacklevel=1,
            )
        self._answer()
        return False

    def _describe_wait(self) -> str:
        late = sum(not seat.ready for seat in self.roster.seats)
        return f"{late} of the scene's {len(self.roster.seats)} agents have been gone for {self.messages:,} messages"

    def _answer(self) -> None:
        actions: dict[str, list[Any]] = {}
        for name, reports in self.player.reports.items():
            if name in self.served:
                actions[name] = [self.roster.act(report.id) for report in self.player.asking(name)]
                self.requests += len(actions[name])
            elif name in self._followers:
                actions[name] = self._followers[name].answer(reports)
        self.player.send_actions(actions)

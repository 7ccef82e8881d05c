"""What scenes record with ``StatsRecorder``, summed up as it arrives so that it takes no room."""

from sb3_foodcollector.envs.unity.protocol import StatsAggregationMethod


class Statistics:
    def __init__(self) -> None:
        self._totals: dict[str, tuple[float, int]] = {}

    def add(self, name: str, value: float, method: StatsAggregationMethod = StatsAggregationMethod.AVERAGE) -> None:
        total, count = self._totals.get(name, (0.0, 0))
        if method is StatsAggregationMethod.MOST_RECENT:
            self._totals[name] = value, 1
        else:
            self._totals[name] = total + value, 1 if method is StatsAggregationMethod.SUM else count + 1

    def drain(self) -> dict[str, float]:
        """One figure for each name since the last call. A histogram gives its mean."""
        totals, self._totals = self._totals, {}
        return {f"unity/{name}": total / count for name, (total, count) in totals.items()}

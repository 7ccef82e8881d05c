"""All that touches rl-zoo3."""

# Importing the zoo fires the hook that imports this package's modules, so it has to come before any of them begins.
import rl_zoo3  # noqa: F401

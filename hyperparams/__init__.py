"""The zoo YAMLs. They are installed as ``sb3_foodcollector.hyperparams``."""

# The Food Collector study's v5.4 (v5.0 under other seeds) and v5.5 (heads and layers). The values swept are ours.
#
#     sb3-foodcollector study examples/study_v5_sweeps.yml
title: Seeds, heads and layers of v5.0
seeds: [42, 43, 44, 45, 46]
preset: v5.0

arms:
  v5.0:
  1 head:
    hyperparams: {policy_kwargs: {n_heads: 1}}
  4 heads:
    hyperparams: {policy_kwargs: {n_heads: 4}}
  1 layer:
    hyperparams: {policy_kwargs: {n_layers: 1}}
  4 layers:
    hyperparams: {policy_kwargs: {n_layers: 4}}

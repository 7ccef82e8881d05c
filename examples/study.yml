# sb3-foodcollector study examples/study.yml
title: Window and warm-up on Food Collector
seeds: 5
returns: [10, 30, 60]

# For every arm, over the defaults of ppo_transformer on FoodCollector-v0.
hyperparams:
  n_timesteps: 1e6

arms:
  default:
  window 1:
    hyperparams:
      policy_kwargs: {window: 1}
  window 16:
    hyperparams:
      policy_kwargs: {window: 16}
  no warm-up:
    hyperparams: {warmup_steps: 0}

questions:
  Does a window help?:
    reference: window 1
    arms: [default, window 16]
    figures: [J_mean, J_min]
  Does warm-up matter?:
    reference: default
    arms: [no warm-up]

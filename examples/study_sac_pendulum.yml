# sb3-foodcollector study examples/study_sac_pendulum.yml
# rl-zoo3 publishes -157 for its SAC after these 20,000 steps, with a standard deviation of 89 over 750 episodes.
title: Both critics on Pendulum
algo: sac_hybrid
env: Pendulum-v1
seeds: 3
evaluation: {episodes: 750}

arms:
  one-step critic:
  transformer critic:
    hyperparams:
      policy_kwargs: {critic: transformer}

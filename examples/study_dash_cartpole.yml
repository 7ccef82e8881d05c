# sb3-foodcollector study examples/study_dash_cartpole.yml
title: Memory on CartPole without velocities
algo: ppo_dash
env: CartPoleNoVel-v1
seeds: 3

arms:
  GRU:
  no memory:
    hyperparams:
      policy_kwargs: {recurrent: false, previous_action: false}

# sb3-foodcollector study examples/study_dash_cartpole.yml
title: Memory on CartPole without velocities
algo: ppo_dash
env: CartPoleNoVel-v1
seeds: [10, 11, 12, 13, 14]

arms:
  GRU:
  no memory:
    hyperparams:
      policy_kwargs: {recurrent: false, previous_action: false}

# A small study on another env: sb3-foodcollector study examples/study_cartpole.yml
title: Learning rates on CartPole
env: CartPole-v1
algo: ppo
seeds: 4
returns: [50, 100]

hyperparams:
  n_timesteps: 2e4
  n_epochs: 5

arms:
  rate 1e-3:
    hyperparams: {learning_rate: 1e-3}
  rate 5e-5:
    hyperparams: {learning_rate: 5e-5}
  transformer:
    algo: ppo_transformer

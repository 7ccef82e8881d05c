# Stock SB3 PPO. This is the baseline that docs/results.md compares with, and it says how it was tuned.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 1e6
  n_envs: 60
  n_steps: 32
  batch_size: 240
  n_epochs: 2
  gamma: 0.96
  gae_lambda: 0.8
  ent_coef: 0.001
  learning_rate: lin_1.5e-3
  policy_kwargs:
    normalize_images: false
    log_std_init: -0.5
    features_extractor_kwargs:
      features_dim: 128

# Any Unity scene. The player's own number of agents takes the place of n_envs.
UnityScene-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 5e5
  n_envs: 8
  n_steps: 128
  batch_size: 256
  n_epochs: 4
  gamma: 0.99
  gae_lambda: 0.9
  ent_coef: 0.005
  learning_rate: 0.001

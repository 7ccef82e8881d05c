# sb3-contrib's RecurrentPPO. The settings follow ppo.yml and have not been tuned further.
FoodCollector-v0:
  policy: CnnLstmPolicy
  n_timesteps: !!float 2e6
  n_envs: 60
  n_steps: 32
  batch_size: 240
  n_epochs: 3
  gamma: 0.97
  gae_lambda: 0.9
  ent_coef: 0.001
  learning_rate: 0.0005
  policy_kwargs:
    normalize_images: false
    lstm_hidden_size: 128

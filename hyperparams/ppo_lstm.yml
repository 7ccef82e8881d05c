# sb3-contrib's RecurrentPPO. The settings follow ppo.yml and have not been tuned further.
FoodCollector-v0:
  policy: CnnLstmPolicy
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
    lstm_hidden_size: 128

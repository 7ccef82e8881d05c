# Stock SB3 SAC, not tuned. Its buffer takes 16 kB a transition: 1.6 GB here.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 1e6
  n_envs: 60
  buffer_size: 100000
  learning_starts: 6000
  batch_size: 256
  gamma: 0.97
  ent_coef: auto_0.02
  policy_kwargs:
    normalize_images: false
    share_features_extractor: true

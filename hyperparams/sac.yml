# Stock SB3 SAC. This is the baseline that docs/sac_hybrid.md compares with, and it says how it was tuned.
# Its buffer takes 16 kB a transition: 1.6 GB here.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 1e6
  n_envs: 60
  buffer_size: 100000
  learning_starts: 6000
  train_freq: 2
  batch_size: 128
  n_steps: 3
  gamma: 0.95
  tau: 0.05
  learning_rate: 0.001
  ent_coef: auto_0.005
  policy_kwargs:
    normalize_images: false
    net_arch: [128, 128]
    features_extractor_kwargs:
      features_dim: 128

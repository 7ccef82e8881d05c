# sac-baseline for a CPU.
# The shape is the study's. All sizes and settings are ours.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: 400000
  n_envs: 63
  buffer_size: 300000
  learning_starts: 4000
  train_freq: 2
  batch_size: 128
  n_steps: 1
  gamma: 0.95
  tau: 0.2
  ent_coef: auto_0.01
  discrete_ent_coef: auto_0.01
  learning_rate: 0.001
  min_learning_rate: 0.0001
  warmup_steps: 20
  policy_kwargs:
    critic: one_step
    net_arch: {pi: [128, 128], qf: [128, 128]}
    previous_actions: 0
    features_extractor_class: nature_cnn
    features_extractor_kwargs:
      features_dim: 128
    normalize_images: false
    share_features_extractor: true
    dead_zone: 0.3
    first_choice_logit: 4
    optimizer_class: muon

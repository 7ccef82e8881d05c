# The study's SAC with a transformer critic: the baseline's actor, and twin causal transformers over action chunks.
# The study gives no sizes or settings. The critic's sizes are T-SAC's, and the rest are ours.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: 1500000
  n_envs: 12
  buffer_size: 1000000
  learning_starts: 10000
  train_freq: 1
  batch_size: 256
  n_steps: 1
  gamma: 0.97
  tau: 0.01
  ent_coef: auto_0.01
  discrete_ent_coef: auto_0.01
  learning_rate: 0.0003
  policy_kwargs:
    critic: transformer
    chunk_length: 16
    width: 128
    n_layers: 2
    n_heads: 4
    net_arch: {pi: [256, 256], qf: [128]}
    previous_actions: 0
    features_extractor_class: nature_cnn
    features_extractor_kwargs:
      features_dim: 256
    normalize_images: false
    share_features_extractor: false
    dead_zone: 0.3
    first_choice_logit: 4
    optimizer_class: adam

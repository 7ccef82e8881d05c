# The shared encoder with only the class token attending, which is our reading of the name. For a GPU.
# Values are the study's unless marked "ours".
FoodCollector-v0:
  policy: CnnPolicy
  env_kwargs:
    laser: true
  n_timesteps: 2000000  # ours
  n_envs: 12
  n_steps: 853  # ours
  batch_size: 512  # ours
  minibatch_by: agent  # ours
  n_epochs: 5  # ours
  gamma: 0.99  # ours
  gae_lambda: 0.95  # ours
  clip_range: 0.2  # ours
  ent_coef: 0.002  # ours
  vf_coef: 0.5  # ours
  max_grad_norm: 0.5  # ours
  max_log_ratio: 10  # ours
  target_kl: null  # ours
  learning_rate: 5.0e-5  # ours
  min_learning_rate: 5.0e-6  # ours
  warmup_steps: 10000  # ours
  decay_timesteps: 2000000  # ours: the horizon of the cosine
  policy_kwargs:
    share_features_extractor: true
    features_extractor_class: resnet
    features_extractor_kwargs:
      channels: [64, 128, 256, 512]
      strides: [1, 2, 2, 1]
      kernel_size: 3
      norm: batch
      radial: false
      pooling: attention
      features_dim: 256  # ours
      attention_kwargs:
        n_layers: 2  # ours
        n_heads: 4  # ours
        class_only: true
    window: 5
    previous_action: false
    projection: false  # ours
    width: 256  # ours
    n_layers: 2  # ours
    n_heads: 4  # ours
    norm_first: true  # ours
    pooling: last  # ours
    net_arch: [256]  # ours
    squash_output: true  # ours
    log_std_bounds: [-5, 2]  # ours
    log_std_init: 0  # ours
    dead_zone: null  # ours
    first_choice_logit: 0  # ours

# v6.2's network with v5.0's settings and no warm-up. It collapsed in the study. For a GPU.
# Values are the study's unless marked "ours".
FoodCollector-v0:
  policy: CnnPolicy
  env_kwargs:
    laser: false
  n_timesteps: 327552
  n_envs: 12
  n_steps: 853
  batch_size: 512
  minibatch_by: step
  n_epochs: 5
  gamma: 0.99
  gae_lambda: 0.95
  clip_range: 0.2
  ent_coef: 0.002
  vf_coef: 0.5
  max_grad_norm: 0.5
  max_log_ratio: 10
  target_kl: 0.05
  learning_rate: lin_1e-4  # ours
  min_learning_rate: null
  warmup_steps: 0
  policy_kwargs:
    features_extractor_class: resnet
    features_extractor_kwargs:
      channels: [64, 128, 256, 512]
      strides: [1, 2, 2, 1]
      kernel_size: 3
      norm: batch
      radial: false
      pooling: flatten
      features_dim: 512
    window: 1
    previous_action: false
    width: 512
    n_layers: 2
    n_heads: 2
    feedforward: 1024
    dropout: 0.0
    norm_first: false
    pooling: mean
    net_arch:
      pi: [256]
      vf: []
    linear_discrete_head: true
    critic_extractor_class: linear
    critic_extractor_kwargs:
      features_dim: 256
    critic_window: 0
    squash_output: true
    log_std_bounds: [-5, 2]
    log_std_init: 0
    dead_zone: null
    first_choice_logit: 0

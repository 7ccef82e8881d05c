# shared-no-positions for a CPU.
# The shape is the study's. All sizes and settings are ours.
FoodCollector-v0:
  policy: CnnPolicy
  env_kwargs:
    laser: true
  n_timesteps: 800000
  n_envs: 120
  n_steps: 16
  batch_size: 480
  minibatch_by: agent
  n_epochs: 2
  gamma: 0.94
  gae_lambda: 0.8
  clip_range: 0.2
  ent_coef: 0.002
  vf_coef: 1
  max_grad_norm: 0.5
  max_log_ratio: 10
  target_kl: null
  learning_rate: 0.0013
  min_learning_rate: 0.0002
  warmup_steps: 20
  policy_kwargs:
    share_features_extractor: true
    features_extractor_class: resnet
    features_extractor_kwargs:
      channels: [16, 32]
      strides: [4, 2]
      kernel_size: 5
      norm: batch
      radial: true
      input_gain: 20
      pooling: attention
      features_dim: 32
      centred_attention: true
      attention_kwargs:
        n_layers: 2
        n_heads: 2
        positions: false
    window: 5
    previous_action: false
    projection: false
    width: 32
    n_layers: 1
    n_heads: 2
    norm_first: true
    pooling: last
    net_arch: [64]
    squash_output: true
    log_std_bounds: [-5, 2]
    log_std_init: 0.2
    dead_zone: 0.3
    first_choice_logit: 9  # It starts out hardly ever firing.
    optimizer_class: muon
    positions: false

# v6.2 for a CPU.
# The shape is the study's. All sizes and settings are ours.
FoodCollector-v0:
  policy: CnnPolicy
  env_kwargs:
    laser: false
  n_timesteps: 300000
  n_envs: 120
  n_steps: 16
  batch_size: 480
  minibatch_by: agent
  n_epochs: 2
  gamma: 0.94
  gae_lambda: 0.75
  clip_range: 0.2
  ent_coef: 0.002
  vf_coef: 0.5
  max_grad_norm: 0.5
  max_log_ratio: 10
  target_kl: null
  learning_rate: 0.0012
  min_learning_rate: 0.0002
  warmup_steps: 20
  policy_kwargs:
    features_extractor_class: resnet
    features_extractor_kwargs:
      channels: [16]
      strides: [4]
      kernel_size: 5
      norm: batch
      radial: true
      input_gain: 20
      pooling: flatten
      features_dim: 64
    window: 1
    previous_action: false
    width: 32
    n_layers: 2
    n_heads: 2
    feedforward: 64
    dropout: 0.0
    norm_first: false
    pooling: mean
    net_arch:
      pi: [32]
      vf: []
    linear_discrete_head: true
    critic_extractor_class: linear
    critic_extractor_kwargs:
      features_dim: 32
    critic_window: 0
    squash_output: true
    log_std_bounds: [-5, 2]
    log_std_init: 0.2
    dead_zone: 0.3
    first_choice_logit: 4
    optimizer_class: muon

# The study's MLP baseline: two hidden layers of 256, and no guardrails.
# Values are the study's unless marked "ours".
FoodCollector-v0:
  policy: MlpPolicy
  env_kwargs:
    laser: false
  n_timesteps: 1000000  # ours
  n_envs: 12
  n_steps: 750
  batch_size: 512  # ours
  minibatch_by: step
  n_epochs: 3
  gamma: 0.99
  gae_lambda: 0.95
  clip_range: 0.2
  ent_coef: 0.005
  vf_coef: 0.5
  max_grad_norm: 0.5
  max_log_ratio: null
  target_kl: null
  learning_rate: 1.0e-4
  min_learning_rate: null
  warmup_steps: 0
  policy_kwargs:
    features_extractor_class: linear
    features_extractor_kwargs:
      features_dim: 256
    window: 0
    net_arch: [256]
    squash_output: true
    log_std_bounds: [-.inf, .inf]
    log_std_init: 0
    dead_zone: null
    first_choice_logit: 0

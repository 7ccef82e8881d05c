# A transformer actor on one linearly projected frame, with warm-up and a cosine.
# Values are the study's unless marked "ours".
FoodCollector-v0:
  policy: MlpPolicy
  env_kwargs:
    laser: false
  n_timesteps: 3000000  # ours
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
  learning_rate: 5.0e-5
  min_learning_rate: 5.0e-6
  warmup_steps: 10000  # ours: the study's number, read as optimiser steps
  decay_timesteps: 3000000  # ours: the horizon of the cosine
  policy_kwargs:
    features_extractor_class: linear
    features_extractor_kwargs:
      features_dim: 64  # ours
      relu: false
    window: 1
    previous_action: false
    width: 64  # ours: the study gives only the total of 2.6 M parameters
    n_layers: 2  # ours
    n_heads: 2  # ours
    feedforward: 128  # ours
    dropout: 0.0
    norm_first: false
    pooling: mean
    net_arch:
      pi: [32]  # ours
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
    projection: false

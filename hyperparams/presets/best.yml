# For --algo ppo_transformer: the default with a wider network, a longer window and a longer run.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 2e7
  n_envs: 480
  n_steps: 24
  batch_size: 3840
  growth_timesteps: !!float 3e6
  minibatch_by: agent
  n_epochs: 2
  gamma: 0.97
  gae_lambda: 0.8
  ent_coef: 0.003
  learning_rate: lin_1.4e-3
  min_learning_rate: 0.00001
  warmup_steps: 5
  forget_probability: 0.002
  parallel_critic: true
  policy_kwargs:
    window: 8
    width: 64
    n_heads: 4
    net_arch: [128]
    mirror_axes: [1, 2]
    dead_reckoning: {kept: 0.736, turn_degrees: 30}
    first_choice_logit: 14  # It never tries the laser.
    auxiliary_value: true
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [32]
      features_dim: 128

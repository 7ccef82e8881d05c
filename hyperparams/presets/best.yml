# For --algo ppo_transformer: the default with a wider network, weights tied under quarter turns and a longer run.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 4e7
  n_envs: 480
  n_steps: 32
  batch_size: 5120
  growth_timesteps: !!float 2e6
  minibatch_by: agent
  n_epochs: 1
  gamma: 0.97
  gae_lambda: 0.8
  ent_coef: 0.003
  learning_rate: lin_8e-4
  min_learning_rate: 0.00001
  warmup_steps: 5
  forget_probability: 0.002
  parallel_critic: true
  policy_kwargs:
    window: 4
    width: 96
    n_heads: 3
    net_arch: [192]
    mirror_axes: [1, 2]
    quarter_turns: true
    dead_reckoning: {kept: 0.736, turn_degrees: 30}
    log_std_init: -0.3
    first_choice_logit: 14  # It never tries the laser.
    auxiliary_value: true
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [64]
      features_dim: 192

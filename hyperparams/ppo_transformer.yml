FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 6e6
  n_envs: 480
  n_steps: 32
  batch_size: 3840
  growth_timesteps: !!float 1.5e6
  minibatch_by: agent
  n_epochs: 2
  gamma: 0.965
  gae_lambda: 0.8
  ent_coef: 0.003
  learning_rate: lin_1.4e-3  # The cosine multiplies this. Twice as much does lasting harm.
  min_learning_rate: 0.00001
  warmup_steps: 5
  forget_probability: 0.005
  parallel_critic: true
  policy_kwargs:
    window: 4
    width: 32
    n_heads: 2
    mirror_axes: [1, 2]
    dead_reckoning: {kept: 0.736, turn_degrees: 30}
    first_choice_logit: 10  # It starts out hardly ever firing. With 4, some seeds take to the laser.
    auxiliary_value: true
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [32]
      features_dim: 64

# Needs --gym-packages popgym. The answer is the observation of three steps ago, so a window of 4 is the least.
popgym-RepeatPreviousEasy-v0:
  policy: MlpPolicy
  n_timesteps: 40000
  n_envs: 16
  n_steps: 32
  batch_size: 128
  gamma: 0.5
  learning_rate: 0.002
  policy_kwargs:
    window: 4

# Any other env with vector observations.
default:
  policy: MlpPolicy
  n_timesteps: 100000
  n_envs: 8
  n_steps: 64

# Any Unity scene. The player's own number of agents takes the place of n_envs.
UnityScene-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 5e5
  n_envs: 8
  n_steps: 128
  batch_size: 256
  n_epochs: 4
  gamma: 0.99
  gae_lambda: 0.9
  ent_coef: 0.005
  learning_rate: 0.001
  policy_kwargs:
    window: 4

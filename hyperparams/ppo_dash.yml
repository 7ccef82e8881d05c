# Needs the minigrid extra. All seven elements, on views of 21 pixels.
MiniGrid-Unlock-v0: &minigrid
  policy: MultiInputPolicy
  n_timesteps: 100000
  n_envs: 32
  n_steps: 64
  batch_size: 256
  sequence_length: 8
  n_epochs: 4
  single_epoch_after: 50000
  learning_rate: 0.0015
  ent_coef: 0.001
  gamma: 0.97
  env_wrapper:
    - sb3_foodcollector.envs.wrappers.MiniGridPixels: {tile_size: 3, vector: true}
    - sb3_foodcollector.envs.wrappers.LevelSeeds: {train: 0-999, held_back: 1100-1119}
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}  # Left, right, forward, pick up, toggle.
    - sb3_foodcollector.envs.wrappers.ReducedFrameStack
    - sb3_foodcollector.envs.wrappers.ShapedRewards: {bonuses: {puzzle: 1, game_over: -1}}
  policy_kwargs:
    optimizer_class: muon
    features_extractor_kwargs:
      convolutions: [[16, 3, 3], [32, 3, 2]]
      features_dim: 64

# The key has to be dropped again before the ball is picked up, which takes more exploration and smaller bonuses.
MiniGrid-KeyCorridorS3R1-v0:
  <<: *minigrid
  n_timesteps: 400000
  learning_rate: 0.001
  batch_size: 512
  n_epochs: 2
  single_epoch_after: 300000
  ent_coef: 0.03
  gamma: 0.99
  gae_lambda: 0.95
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 4, 5]}
    - sb3_foodcollector.envs.wrappers.ReducedFrameStack
    - sb3_foodcollector.envs.wrappers.ShapedRewards: {bonuses: {puzzle: 0.1}}

# Needs --env-kwargs file_name:... The paper's elements, with 8 players where the preset dash-paper has 32.
ObstacleTower-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 1e7
  n_envs: 8
  n_steps: 512
  batch_size: 512
  sequence_length: 128
  learning_rate: 0.0001
  clip_range: 0.1
  gamma: 0.99
  gae_lambda: 0.95
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
    - sb3_foodcollector.envs.wrappers.ReducedFrameStack
    - sb3_foodcollector.envs.wrappers.ShapedRewards

# The encoder and the training are those of ppo_transformer.yml, with a shared GRU in place of its two windows.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 4.8e6
  n_envs: 240
  n_steps: 16
  batch_size: 1280
  n_epochs: 2
  gamma: 0.965
  gae_lambda: 0.8
  ent_coef: 0.003
  vf_coef: 0.5
  learning_rate: lin_3e-3
  min_learning_rate: 0.00001
  warmup_steps: 5
  forget_probability: 0.01
  policy_kwargs:
    net_arch: [64]
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [32]
      features_dim: 64

# The velocities are hidden, so the task needs memory.
CartPoleNoVel-v1:
  policy: MlpPolicy
  n_timesteps: 150000
  normalize: true
  n_envs: 32
  n_steps: 32
  sequence_length: 32
  n_epochs: 4
  gamma: 0.995  # With a shorter horizon, some seeds never learn to stop the cart's slow drift.
  gae_lambda: 0.97
  ent_coef: 0
  learning_rate: lin_1.5e-3
  clip_range: lin_0.2
  policy_kwargs:
    optimizer_class: muon

# Any Unity scene. The player's own number of agents takes the place of n_envs.
UnityScene-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 5e5
  n_envs: 8
  n_steps: 128
  n_epochs: 4
  gamma: 0.99
  ent_coef: 0.005
  learning_rate: 0.001
  policy_kwargs:
    share_features_extractor: false
    net_arch: [64]
    features_extractor_kwargs:
      features_dim: 128

# Any other env with vector observations.
default:
  policy: MlpPolicy
  n_timesteps: 100000
  n_envs: 8
  n_steps: 64

FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: 600000
  n_envs: 63
  buffer_size: 300000
  learning_starts: 4000
  train_freq: 3
  batch_size: 256
  n_steps: 3
  gamma: 0.96
  tau: 0.2  # A run has only 3,000 updates, so the targets have to follow quickly.
  ent_coef: auto_0.01
  target_entropy: -1.5
  discrete_ent_coef: auto_0.03
  learning_rate: 0.002
  min_learning_rate: 0.0001
  warmup_steps: 20
  policy_kwargs:
    previous_actions: 3
    net_arch: {pi: [128, 128], qf: [128, 128]}
    share_features_extractor: true
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [32]
      features_dim: 64

Pendulum-v1:
  policy: MlpPolicy
  n_timesteps: 20000
  n_envs: 4
  learning_rate: 0.002
  batch_size: 128
  gamma: 0.98
  tau: 0.03
  policy_kwargs:
    net_arch: [64, 64]
    width: 32

# Any other env with vector observations.
default:
  policy: MlpPolicy
  n_timesteps: 100000

# Any Unity scene. The player's own number of agents takes the place of n_envs.
UnityScene-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 2e5
  n_envs: 8
  buffer_size: 100000
  learning_starts: 1000
  tau: 0.02
  policy_kwargs:
    net_arch: [128, 128]

# None of PPO Dash's seven elements, at the size of ppo_dash.yml's MiniGrid entry.
# Against the paper's baseline it has an eighth of the steps in a rollout, half the epochs, and Muon.
MiniGrid-Unlock-v0:
  policy: CnnPolicy
  n_timesteps: 100000
  n_envs: 50
  n_steps: 16
  batch_size: 200
  sequence_length: 8
  n_epochs: 2
  learning_rate: lin_1e-3
  ent_coef: 0.01
  gamma: 0.97
  env_wrapper:
    - sb3_foodcollector.envs.wrappers.MiniGridPixels: {tile_size: 3}
    - sb3_foodcollector.envs.wrappers.LevelSeeds: {train: 0-999, held_back: 1100-1119}
  vec_env_wrapper:
    - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
  policy_kwargs:
    recurrent: false
    previous_action: false
    optimizer_class: muon
    features_extractor_kwargs:
      convolutions: [[16, 3, 3], [32, 3, 2]]
      features_dim: 64
      normalize: false

# PPO Dash as in its paper, with all seven elements. It starts 32 players, and is meant for a GPU.
ObstacleTower-v0:
  policy: MultiInputPolicy
  n_timesteps: !!float 2e8
  n_envs: 32
  n_steps: 512
  batch_size: 2048
  sequence_length: 512
  n_epochs: 8
  single_epoch_after: 100000000
  learning_rate: 0.0001
  ent_coef: 0.001
  clip_range: 0.1
  vf_coef: 0.25
  gamma: 0.99
  gae_lambda: 0.95
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
    - sb3_foodcollector.envs.wrappers.ReducedFrameStack
    - sb3_foodcollector.envs.wrappers.ShapedRewards
  policy_kwargs:
    recurrent: true

# The baseline of the PPO Dash paper: none of the seven elements. It starts 50 players, and is meant for a GPU.
ObstacleTower-v0:
  policy: CnnPolicy
  n_timesteps: !!float 1e7
  n_envs: 50
  n_steps: 128
  batch_size: 1600
  n_epochs: 4
  learning_rate: lin_2.5e-4
  ent_coef: 0.01
  clip_range: 0.1
  vf_coef: 0.25
  gamma: 0.99
  gae_lambda: 0.95
  sequence_length: 512  # With a GRU switched on, its gradient flows through the whole rollout.
  env_kwargs:
    retro: true
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 54}
    - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
  policy_kwargs:
    recurrent: false
    previous_action: false
    features_extractor_kwargs:
      normalize: false

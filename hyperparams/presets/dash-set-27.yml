# For --algo ppo_transformer: the best reduced action set of examples/study_dash_food_collector.yml.
# It has every way to move and turn, and no laser. The study's other arms of ppo_transformer start from it too.
FoodCollector-v0:
  policy: CnnPolicy
  n_timesteps: !!float 4.8e6
  n_envs: 240
  n_steps: 16
  batch_size: 1280
  minibatch_by: agent
  n_epochs: 2
  gamma: 0.965
  gae_lambda: 0.8
  ent_coef: 0.003
  learning_rate: lin_3e-3  # The cosine multiplies this, so the rate is high only at first.
  min_learning_rate: 0.00001
  warmup_steps: 5
  forget_probability: 0.01
  parallel_critic: true
  policy_kwargs:
    window: 4
    width: 32
    n_heads: 2
    auxiliary_value: true
    optimizer_class: muon
    features_extractor_kwargs:
      channels: [32]
      features_dim: 64
  vec_env_wrapper:
    - sb3_foodcollector.envs.wrappers.ActionSet:
        actions: [[0, 0, 0, 0], [0, 0, 1, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 1, 1, 0], [0, 1, -1, 0],
                  [0, -1, 0, 0], [0, -1, 1, 0], [0, -1, -1, 0], [1, 0, 0, 0], [1, 0, 1, 0], [1, 0, -1, 0],
                  [1, 1, 0, 0], [1, 1, 1, 0], [1, 1, -1, 0], [1, -1, 0, 0], [1, -1, 1, 0], [1, -1, -1, 0],
                  [-1, 0, 0, 0], [-1, 0, 1, 0], [-1, 0, -1, 0], [-1, 1, 0, 0], [-1, 1, 1, 0], [-1, 1, -1, 0],
                  [-1, -1, 0, 0], [-1, -1, 1, 0], [-1, -1, -1, 0]]

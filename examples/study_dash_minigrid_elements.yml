# sb3-foodcollector study examples/study_dash_minigrid_elements.yml --folder logs/studies/dash_minigrid
# The three studies of this game have arms in common, which in one folder are trained once.
title: Each element of PPO Dash on MiniGrid Unlock
algo: ppo_dash
env: MiniGrid-Unlock-v0
preset: dash-minigrid-baseline
seeds: [1, 2, 3, 4, 5]
returns: [0.5, 0.9]
evaluation: {episodes: 5}

arms:
  baseline:
  reduced frame stack:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  action set:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
  large scale:
    hyperparams:
      <<: &large_scale
        n_envs: 32
        n_steps: 64
        batch_size: 256
        n_epochs: 4
        single_epoch_after: 50000
        learning_rate: 0.0015
        ent_coef: 0.001
  memory:
    hyperparams:
      policy_kwargs: {recurrent: true}
  vector:
    hyperparams:
      policy: MultiInputPolicy
      env_wrapper:
        - sb3_foodcollector.envs.wrappers.MiniGridPixels: {tile_size: 3, vector: true}
        - sb3_foodcollector.envs.wrappers.LevelSeeds: {train: 0-999, held_back: 1100-1119}
      policy_kwargs: {previous_action: true}
  normalising:
    hyperparams:
      policy_kwargs: {features_extractor_kwargs: {normalize: true}}
  shaping:
    hyperparams:
      vec_env_wrapper:
        - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
        - sb3_foodcollector.envs.wrappers.ShapedRewards: {bonuses: {puzzle: 1, game_over: -1}}

questions:
  Does an element help alone?:
    figures: [J_mean, mean_training_return]

# sb3-foodcollector study examples/study_dash_minigrid_incremental.yml --folder logs/studies/dash_minigrid
# The three studies of this game have arms in common, which in one folder are trained once.
title: The elements of PPO Dash added one by one on MiniGrid Unlock
algo: ppo_dash
env: MiniGrid-Unlock-v0
preset: dash-minigrid-baseline
seeds: [1, 2, 3, 4, 5]
returns: [0.5, 0.9]
evaluation: {episodes: 5}

arms:
  baseline:
  + reduced frame stack:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + action set:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + large scale:
    hyperparams:
      <<: &large_scale
        n_envs: 32
        n_steps: 64
        batch_size: 256
        n_epochs: 4
        single_epoch_after: 50000
        learning_rate: 0.0015
        ent_coef: 0.001
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + memory:
    hyperparams:
      <<: *large_scale
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true}
  + vector:
    hyperparams:
      <<: *large_scale
      policy: MultiInputPolicy
      env_wrapper:
        - sb3_foodcollector.envs.wrappers.MiniGridPixels: {tile_size: 3, vector: true}
        - sb3_foodcollector.envs.wrappers.LevelSeeds: {train: 0-999, held_back: 1100-1119}
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true, previous_action: true}
  + normalising:
    hyperparams:
      <<: *large_scale
      policy: MultiInputPolicy
      env_wrapper:
        - sb3_foodcollector.envs.wrappers.MiniGridPixels: {tile_size: 3, vector: true}
        - sb3_foodcollector.envs.wrappers.LevelSeeds: {train: 0-999, held_back: 1100-1119}
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 1, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true, previous_action: true, features_extractor_kwargs: {normalize: true}}
  + shaping:  # All seven: PPO Dash.
    preset: null

questions:
  What does adding the reduced frame stack do?: {reference: baseline, arms: [+ reduced frame stack], figures: [J_mean, mean_training_return]}
  What does adding the action set do?: {reference: + reduced frame stack, arms: [+ action set], figures: [J_mean, mean_training_return]}
  What does adding large scale do?: {reference: + action set, arms: [+ large scale], figures: [J_mean, mean_training_return]}
  What does adding memory do?: {reference: + large scale, arms: [+ memory], figures: [J_mean, mean_training_return]}
  What does adding the vector do?: {reference: + memory, arms: [+ vector], figures: [J_mean, mean_training_return]}
  What does adding normalising do?: {reference: + vector, arms: [+ normalising], figures: [J_mean, mean_training_return]}
  What does adding shaping do?: {reference: + normalising, arms: [+ shaping], figures: [J_mean, mean_training_return]}

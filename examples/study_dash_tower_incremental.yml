# sb3-foodcollector study examples/study_dash_tower_incremental.yml --folder logs/studies/dash_tower
# The three studies of this game have arms in common, which in one folder are trained once.
title: The elements of PPO Dash added one by one on Obstacle Tower
algo: ppo_dash
env: ObstacleTower-v0
preset: dash-baseline
seeds: 5
evaluation: {episodes: 5}
hyperparams:
  n_timesteps: 1e7
  env_kwargs:
    file_name: ObstacleTower/obstacletower.x86_64  # Your build.

arms:
  baseline:
  + reduced frame stack:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 54}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + action set:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + large scale:
    hyperparams:
      <<: &large_scale
        n_envs: 32
        n_steps: 512
        batch_size: 2048
        n_epochs: 8
        single_epoch_after: 100000000
        learning_rate: 0.0001
        ent_coef: 0.001
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  + memory:
    hyperparams:
      <<: *large_scale
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true}
  + vector:
    hyperparams:
      <<: *large_scale
      policy: MultiInputPolicy
      env_kwargs: {retro: false}
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true, previous_action: true}
  + normalising:
    hyperparams:
      <<: *large_scale
      policy: MultiInputPolicy
      env_kwargs: {retro: false}
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
      policy_kwargs: {recurrent: true, previous_action: true, features_extractor_kwargs: {normalize: true}}
  + shaping:  # All seven: PPO Dash.
    preset: dash-paper

questions:
  What does adding the reduced frame stack do?: {reference: baseline, arms: [+ reduced frame stack], figures: [floor_held_back]}
  What does adding the action set do?: {reference: + reduced frame stack, arms: [+ action set], figures: [floor_held_back]}
  What does adding large scale do?: {reference: + action set, arms: [+ large scale], figures: [floor_held_back]}
  What does adding memory do?: {reference: + large scale, arms: [+ memory], figures: [floor_held_back]}
  What does adding the vector do?: {reference: + memory, arms: [+ vector], figures: [floor_held_back]}
  What does adding normalising do?: {reference: + vector, arms: [+ normalising], figures: [floor_held_back]}
  What does adding shaping do?: {reference: + normalising, arms: [+ shaping], figures: [floor_held_back]}

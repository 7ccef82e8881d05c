# sb3-foodcollector study examples/study_dash_tower_actions.yml --folder logs/studies/dash_tower
# The three studies of this game have arms in common, which in one folder are trained once.
title: Action sets on Obstacle Tower
algo: ppo_dash
env: ObstacleTower-v0
preset: dash-paper
seeds: 5
evaluation: {episodes: 5}
hyperparams:
  n_timesteps: 1e7
  env_kwargs:
    file_name: ObstacleTower/obstacletower.x86_64  # Your build.

arms:
  set 54:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 54}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards
  set 27:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 27}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards
  set 20:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 20}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards
  set 8:
  set 6:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 6}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards

questions:
  Does a reduced set help?:
    reference: set 54
    figures: [floor_held_back]
  Does the smallest set give that up?:
    reference: set 8
    arms: [set 6]
    figures: [floor_held_back]

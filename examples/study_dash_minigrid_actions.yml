# sb3-foodcollector study examples/study_dash_minigrid_actions.yml --folder logs/studies/dash_minigrid
# The three studies of this game have arms in common, which in one folder are trained once.
title: Action sets on MiniGrid Unlock
algo: ppo_dash
env: MiniGrid-Unlock-v0
seeds: [1, 2, 3, 4, 5]
returns: [0.5, 0.9]
evaluation: {episodes: 5}

# MiniGrid's actions: 0 left, 1 right, 2 forward, 3 pick up, 4 drop, 5 toggle, 6 done. The set of four only turns left.
arms:
  all 7:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards: {bonuses: {puzzle: 1, game_over: -1}}
  set of 5:  # PPO Dash as it comes.
  set of 4:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: [0, 2, 3, 5]}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
        - sb3_foodcollector.envs.wrappers.ShapedRewards: {bonuses: {puzzle: 1, game_over: -1}}

questions:
  Does a reduced set help?:
    reference: all 7
    arms: [set of 5, set of 4]
    figures: [J_mean, mean_training_return]
  Does the smallest set give that up?:
    reference: set of 5
    arms: [set of 4]
    figures: [J_mean, mean_training_return]

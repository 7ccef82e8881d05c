# sb3-foodcollector study examples/study_dash_tower_elements.yml --folder logs/studies/dash_tower
# The three studies of this game have arms in common, which in one folder are trained once.
title: Each element of PPO Dash on Obstacle Tower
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
  reduced frame stack:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 54}
        - sb3_foodcollector.envs.wrappers.ReducedFrameStack
  action set:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 8}
        - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
  large scale:
    hyperparams:
      <<: &large_scale
        n_envs: 32
        n_steps: 512
        batch_size: 2048
        n_epochs: 8
        single_epoch_after: 100000000
        learning_rate: 0.0001
        ent_coef: 0.001
  memory:
    hyperparams:
      policy_kwargs: {recurrent: true}
  vector:
    hyperparams:
      policy: MultiInputPolicy
      env_kwargs: {retro: false}
      policy_kwargs: {previous_action: true}
  normalising:
    hyperparams:
      policy_kwargs: {features_extractor_kwargs: {normalize: true}}
  shaping:
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet: {actions: 54}
        - stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4}
        - sb3_foodcollector.envs.wrappers.ShapedRewards

questions:
  Does an element help alone?:
    figures: [floor_held_back]

# sb3-foodcollector study examples/study_dash_food_collector.yml
title: Action sets and a GRU on Food Collector
seeds: 5
returns: [30, 60, 90]
hyperparams:
  n_timesteps: 5e5

# An action is forward, right, turn left, and the laser.
arms:
  hybrid actions:
    preset: dash-set-27
    hyperparams: {vec_env_wrapper: []}
  set 8:  # The paper's, with the laser in place of the jump.
    preset: dash-set-27
    hyperparams:
      vec_env_wrapper:
        - sb3_foodcollector.envs.wrappers.ActionSet:
            actions: [[0, 0, 0, 0], [1, 0, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, -1, 0], [1, 0, 0, 1],
                      [1, 0, 1, 0], [1, 0, -1, 0]]
  set 27:  # Every way to move and turn, and no laser.
    preset: dash-set-27
  GRU:
    algo: ppo_dash

questions:
  Does an action set or a GRU beat hybrid actions and a window?:
    figures: [J_mean, mean_training_return]

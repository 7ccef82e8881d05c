# sb3-foodcollector study examples/study_dash_key_corridor.yml
title: PPO Dash on MiniGrid KeyCorridorS3R1
algo: ppo_dash
env: MiniGrid-KeyCorridorS3R1-v0
seeds: 3
returns: [0.5, 0.85]
evaluation: {episodes: 5}

arms:
  PPO Dash:

# sb3-foodcollector study examples/study_sac_presets.yml
# One seed shows whether a preset learns. It cannot rank them.
title: The study's two SAC designs, at CPU size
algo: sac_hybrid
seeds: 1

arms:
  baseline:
    preset: sac-baseline-compact
  transformer critic:
    preset: sac-transformer-compact

# sb3-foodcollector study examples/study_sac_presets.yml
title: The study's two SAC designs, at CPU size
algo: sac_hybrid
seeds: 3

arms:
  baseline:
    preset: sac-baseline-compact
  transformer critic:
    preset: sac-transformer-compact

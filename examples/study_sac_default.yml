# sb3-foodcollector study examples/study_sac_default.yml
title: The defaults of sac_hybrid on Food Collector
algo: sac_hybrid
seeds: 3

arms:
  default:

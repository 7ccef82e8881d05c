# Trains the MLP baseline and the compact shared-encoder model to their ends, to set beside the study's scores.
# study_open_questions.yml does the same for v6.2-compact.
title: The study's baseline and its shared encoder
seeds: 3
returns: [30, 60]

arms:
  baseline_001: {preset: baseline_001}
  shared-compact: {preset: shared-compact}

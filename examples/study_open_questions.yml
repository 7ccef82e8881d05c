# The questions that the Food Collector study left open, on compact presets and at equal steps. It takes about three CPU hours.
#
#     sb3-foodcollector study examples/study_open_questions.yml
#
# The report gives each arm's spread over seeds, its poison and its time pinned at a wall without being asked.
title: The Food Collector study's open questions
seeds: 5
returns: [30, 60]
preset: v6.2-compact
hyperparams:
  n_timesteps: 300000

arms:
  v6.2:
  window 4:
    hyperparams: {policy_kwargs: {window: 4}}
  window 32:
    hyperparams: {policy_kwargs: {window: 32}}
  window 1 with action:
    hyperparams: {policy_kwargs: {previous_action: true}}
  window 4 with action:
    hyperparams: {policy_kwargs: {window: 4, previous_action: true}}
  window 32 with action:
    hyperparams: {policy_kwargs: {window: 32, previous_action: true}}
  critic window 5:
    hyperparams: {policy_kwargs: {critic_window: 5}}
  GroupNorm:
    hyperparams: {policy_kwargs: {features_extractor_kwargs: {norm: group}}}
  no warm-up:
    hyperparams: {warmup_steps: 0}
  shared: {preset: shared-compact}
  no temporal transformer: {preset: shared-no-temporal-compact}
  no spatial transformer: {preset: shared-no-spatial-compact}
  class tokens only: {preset: shared-class-only-compact}
  mean-pooled spatial tokens: {preset: shared-mean-pooled-compact}
  no positional tokens: {preset: shared-no-positions-compact}

questions:
  Does a window help, with and without the previous action?:
    reference: v6.2
    arms: [window 4, window 32, window 1 with action, window 4 with action, window 32 with action]
  Does a critic with a window close the J_min gap?:
    reference: v6.2
    arms: [critic window 5]
    figures: [J_min]
  Can GroupNorm replace BatchNorm?:
    reference: v6.2
    arms: [GroupNorm]
  Does warm-up matter?:
    reference: v6.2
    arms: [no warm-up]
  What does each ablation cost?:
    reference: shared
    arms: [no temporal transformer, no spatial transformer, class tokens only, mean-pooled spatial tokens, no positional tokens]

# sb3-foodcollector study examples/study_sac_critics.yml
# The actor, the encoder, the steps and the updates are the same in both arms.
title: SAC's two critics on Food Collector
algo: sac_hybrid
seeds: 5
returns: [40, 70, 100]

hyperparams:
  n_timesteps: 500000
  n_steps: 1  # The default's 3 would give the one-step critic multi-step targets too.
  target_entropy: auto

arms:
  one-step critic:
  transformer critic:
    hyperparams:
      policy_kwargs:
        critic: transformer
        chunk_length: 3
        width: 48
        net_arch: {pi: [128, 128], qf: [64]}

questions:
  Does a transformer critic help?:
    reference: one-step critic
    arms: [transformer critic]
    figures: [J_mean, J_min]

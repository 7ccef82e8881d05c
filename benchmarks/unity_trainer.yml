# The values of Unity's own settings for this scene (config/ppo/FoodCollector.yaml in ML-Agents).
# checkpoint_interval is ours, so that an interrupted run loses little.
behaviors:
  GridFoodCollector:
    trainer_type: ppo
    max_steps: 2000000
    time_horizon: 64
    summary_freq: 10000
    checkpoint_interval: 100000
    hyperparameters:
      {batch_size: 1024, buffer_size: 10240, num_epoch: 3, learning_rate: 3.0e-4, learning_rate_schedule: linear,
       beta: 0.005, epsilon: 0.2, lambd: 0.95}
    network_settings: {vis_encode_type: simple, num_layers: 1, hidden_units: 256, normalize: false}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}

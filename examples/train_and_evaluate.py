"""Train from a script, save, and score by the study's protocol.

python examples/train_and_evaluate.py [STEPS]
"""

import sys

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.evaluation.protocol import evaluate

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000
model = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(), seed=0, verbose=1)
model.learn(steps, log_interval=20)
model.save("food_collector")
print(evaluate("food_collector.zip", episodes=4).figures())

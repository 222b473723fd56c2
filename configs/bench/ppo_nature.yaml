# For the GPU kit: PPO's update with the Nature network, as tools/bench/peers/sb3_update.py makes it.
name: ppo_nature
env: {id: Catch-v0, kwargs: {size: 84}}
agent:
  ppo:
    network: {image_network: nature, head_layers: 0}
    epochs: 4
    minibatches: 4
    decoupled: false
learners: {batch_size: 8, sequence_length: 128}

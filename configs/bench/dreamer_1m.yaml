# For `dreamweir bench learner`: the 1m preset, on 4 floats and 2 actions.
name: dreamer_1m
env: {id: CartPole-v1}
agent:
  dreamer_v3: {size: 1m}
learners: {batch_size: 16, sequence_length: 64}

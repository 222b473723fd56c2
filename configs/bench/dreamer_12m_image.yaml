# For `dreamweir bench learner`: the 12m preset, on 64x64x3 images and 3 actions.
name: dreamer_12m_image
env: {id: Catch-v0, kwargs: {size: 64}}
agent:
  dreamer_v3: {size: 12m}
learners: {batch_size: 16, sequence_length: 64}
